from . import airfoil as airfoil
from . import burgers as burgers
from . import darcy as darcy
from . import darcy_mesh as darcy_mesh
from . import heat3d as heat3d
from . import poisson1d as poisson1d
from . import poisson2d as poisson2d
