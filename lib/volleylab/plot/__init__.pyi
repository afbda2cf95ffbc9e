from . import style as style
from .column import potentials as potentials
from .column import raster as raster
from .column import weight_functions as weight_functions
from .column import weights as weights
from .fields import accuracy_coverage as accuracy_coverage
from .fields import field_map as field_map
from .fields import field_maps as field_maps
