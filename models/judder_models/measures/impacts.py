"""Hard impacts: a crash, a strike, a dropped load. One opens no incident, but somebody should know of it."""

from judder.messages.features import Features
from judder.messages.results import Impact
from judder.units import GRAVITY_MS2
from judder.window_figures import Level, Vibration
from judder_models.measures.health import Health
from judder_models.measures.sensor_baseline import SensorBaseline

LEAST_PEAK_MS2 = 5 * GRAVITY_MS2  # an ordinary landing stays under it
_LEAST_CREST_FACTOR = 8.0  # the peak over the RMS around it; noise reaches about 5
_OVER_USUAL_PEAK_RATIO = 2.0  # a press or a crusher strikes all day, and only a far harder blow is news


def find_impact(item: Features, axes: str, health: Health, usual: SensorBaseline) -> Impact | None:
    """Return the window's hardest impact on a live one of `axes`, unless the window before it has seen that one."""
    scale = max(1.0, health.gravity_ratio)  # a sensor that reads gravity too high does the same to peaks
    least_ms2 = max(LEAST_PEAK_MS2, _OVER_USUAL_PEAK_RATIO * usual.peak_ms2) * scale
    if item.levels[:, Level.PEAK].max() < least_ms2:
        return None

    background_ms2 = float(item.vibration[:, Vibration.MEDIAN_RMS].max())
    least_ms2 = max(least_ms2, _LEAST_CREST_FACTOR * background_ms2)
    window = item.window
    live_axes = health.live_axes(axes)
    impacts = []
    for axis, level in zip(window.axes, item.levels.tolist(), strict=True):
        if axis in live_axes and level[Level.PEAK] >= least_ms2:
            after_s = level[Level.PEAK_AT] * window.duration_s
            impacts.append(Impact(round(after_s, 4), round(level[Level.PEAK], 1), axis))
    if not impacts:
        return None

    hardest = max(impacts, key=lambda impact: impact.peak_ms2)
    is_in_overlap = window.follows and hardest.after_s < window.duration_s / 2
    return None if is_in_overlap else hardest
