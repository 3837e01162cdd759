"""Names for the kinds of array that judder passes around. Each function's docstring gives shapes and units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]  # samples, spectra and images: what is stored, sent or given to a network
Array = NDArray[Any]  # any other dtype, such as float64, complex, integer or boolean
