"""What PX4 says of its own flight: when it flew, how much it shook, and how often its accelerometers clipped."""

from collections import defaultdict

import numpy as np

from judder.messages.conditions import AIRBORNE, CLIPS, PROPELLER_IMBALANCE, PX4_VIBRATION
from judder.recordings.flight.log import Series
from judder.recordings.flight.px4_motors import Topics, array_field

FIGURE_TOPICS = ("vehicle_land_detected", "vehicle_imu_status", "estimator_status", "failure_detector_status")
# Older releases measure vibration as a change of velocity. Flight Review moved its limit from 0.02 m/s to 4.905 m/s².
_MS2_PER_OLD_UNIT = 4.905 / 0.02
_FIELD_OF_OLD_RELEASES = "gyro_coning_vibration"


def flight_figures(topics: Topics) -> dict[str, Series]:
    """Return those that are the same for every IMU."""
    figures = {}
    for fields in topics.get("vehicle_land_detected", [])[:1]:
        figures[AIRBORNE] = Series.of_steps(fields["timestamp"], fields["landed"] == 0)
    for fields in topics.get("failure_detector_status", [])[:1]:
        if "imbalanced_prop_metric" in fields:
            figures[PROPELLER_IMBALANCE] = Series(fields["timestamp"], fields["imbalanced_prop_metric"])
    return figures


def imu_figures(topics: Topics) -> dict[int, dict[str, Series]]:
    """Return those of each IMU, from 0. The topics that have them for only one are of the IMU in use."""
    figures: dict[int, dict[str, Series]] = defaultdict(dict)
    for fields in topics.get("estimator_status", [])[:1]:
        if "vibe[2]" in fields and fields["vibe[2]"].any():
            figures[0][PX4_VIBRATION] = Series(fields["timestamp"], fields["vibe[2]"] * _MS2_PER_OLD_UNIT)
    for fields in topics.get("sensor_combined", [])[:1]:
        if "accelerometer_clipping" in fields:  # a bit for each axis
            figures[0][CLIPS] = Series(fields["timestamp"], np.cumsum(fields["accelerometer_clipping"] != 0))
    for imu, fields in enumerate(topics.get("vehicle_imu_status", [])):
        scale = _MS2_PER_OLD_UNIT if _FIELD_OF_OLD_RELEASES in fields else 1.0
        figures[imu][PX4_VIBRATION] = Series(fields["timestamp"], fields["accel_vibration_metric"] * scale)
        figures[imu][CLIPS] = Series(fields["timestamp"], array_field(fields, "accel_clipping").sum(axis=0))
    return figures
