from ice_core.fit import estimate
from ice_core.errors import InputError
from ice_core.settings import Matching
