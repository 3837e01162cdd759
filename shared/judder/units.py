"""Conversions between units, and the bound on any measured value."""

NS_PER_US = 10**3
NS_PER_MS = 10**6
NS_PER_S = 10**9
MINUTE_S = 60
HOUR_S = 60 * MINUTE_S
DAY_S = 24 * HOUR_S
MINUTE_NS = MINUTE_S * NS_PER_S
HOUR_NS = HOUR_S * NS_PER_S
DAY_NS = DAY_S * NS_PER_S

GRAVITY_MS2 = 9.80665  # standard gravity, by definition

# A sample or a condition beyond this counts as not finite. No sensor reads it, and its fourth power fits a float32.
LARGEST_VALUE = 1e8
