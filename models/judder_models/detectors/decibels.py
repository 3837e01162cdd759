"""The networks work in natural logarithms of amplitude, which are nepers. People read decibels."""

import math

DB_PER_NEPER = 20 / math.log(10)  # about 8.69
