"""The columns of the two tables of figures that `dsp` measures for each window and the features message carries."""

from enum import IntEnum


class Level(IntEnum):
    """The columns of `Features.levels`: what the sensor delivered. Amplitudes are in m/s²."""

    MEAN = 0
    RMS = 1  # about the mean
    PEAK = 2  # the furthest from the mean
    PEAK_AT = 3  # where that is, as a share of the window
    STEP = 4  # the smallest change between two samples: the sensor's resolution
    HELD = 5  # the longest run of one value, as a share of the window
    CLIPPED = 6  # the share of samples that are piled on the highest or the lowest value
    WRAPPED = 7  # 1 if negative values appear at the top of the range, as signed counts read as unsigned do
    NOT_FINITE = 8  # a share too; an axis with any such sample has zero for every other level
    VELOCITY_RMS = 9  # mm/s
    UNCHANGED = 10  # the share of samples that equal the one before


class Vibration(IntEnum):
    """The columns of `Features.vibration`: the profile's band, less slow motion. Amplitudes are in m/s²."""

    RMS = 0
    KURTOSIS = 1
    QUIETEST_RMS = 2  # of the eighths of the window
    MEDIAN_RMS = 3
    LOUDEST_RMS = 4
    MODULATION = 5  # the depth of the envelope's strongest line, as a share of its mean; 0 at low rates
