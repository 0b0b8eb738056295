from .gkn import GraphKernelNetwork as GraphKernelNetwork
from .green import Green as Green
from .kernel import KernelIntegral as KernelIntegral
from .multiscale import Multiscale as Multiscale
from .nnconv import NNConv as NNConv
from .settings import GknSettings as GknSettings
from .settings import GreenSettings as GreenSettings
from .settings import MultiscaleSettings as MultiscaleSettings
