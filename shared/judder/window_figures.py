"""The columns of the two tables of figures that `dsp` measures for each window and the features message carries.

Each table has a row for each axis. The column numbers are part of the message format.
"""

from enum import IntEnum


class Level(IntEnum):
    """The columns of `Features.levels`, which describe the samples as the sensor delivered them."""

    MEAN = 0  # in m/s²
    RMS = 1  # about the mean, in m/s²
    PEAK = 2  # the largest distance from the mean, in m/s²
    PEAK_AT = 3  # where the peak lies, as a share of the window
    STEP = 4  # the smallest change between two samples, in m/s², which shows the sensor's resolution
    HELD = 5  # the longest run of one value, as a share of the window
    CLIPPED = 6  # the share of samples that are piled on the highest or the lowest value
    WRAPPED = 7  # 1 if negative values appear at the top of the range, as signed counts do when read as unsigned
    NOT_FINITE = 8  # the share of samples that are not finite; if there are any, every other level of the axis is 0
    VELOCITY_RMS = 9  # in mm/s
    UNCHANGED = 10  # the share of samples that equal the one before


class Vibration(IntEnum):
    """The columns of `Features.vibration`, which describe the profile's band after slow motion is removed."""

    RMS = 0  # in m/s²
    KURTOSIS = 1  # 3 for Gaussian noise, 1.5 for a sine, and 0 for an axis that is still
    QUIETEST_RMS = 2  # the lowest RMS among the eighths of the window, in m/s²
    MEDIAN_RMS = 3  # the lower median of the same eight
    LOUDEST_RMS = 4  # the highest of the same eight
    MODULATION = 5  # the depth of the envelope's strongest line, as a share of its mean; 0 at low rates
