from .gkn import GraphKernelNetwork as GraphKernelNetwork
from .kernel import KernelIntegral as KernelIntegral
from .multiscale import Multiscale as Multiscale
from .nnconv import NNConv as NNConv
from .settings import GknSettings as GknSettings
from .settings import MultiscaleSettings as MultiscaleSettings
