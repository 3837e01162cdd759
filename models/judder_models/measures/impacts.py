"""Hard impacts: a crash, a strike, a dropped load. One opens no incident, but somebody should know of it."""

from judder.messages.features import Features
from judder.messages.results import Impact
from judder.units import GRAVITY_MS2
from judder.window_figures import Level, Vibration
from judder_models.measures.health import Health, SensorBaseline

LEAST_PEAK_MS2 = 5 * GRAVITY_MS2  # an ordinary landing stays under it
_LEAST_CREST = 8.0  # against the RMS around it; noise reaches about 5
_OVER_USUAL_PEAK = 2.0  # a press or a crusher strikes all day


def find_impact(item: Features, axes: str, health: Health, usual: SensorBaseline) -> Impact | None:
    """Return the window's hardest impact on a live axis, unless the window before it has seen that one."""
    least_ms2 = max(LEAST_PEAK_MS2, _OVER_USUAL_PEAK * usual.peak_ms2) * max(1.0, health.gravity_ratio)
    if item.levels[:, Level.PEAK].max() < least_ms2:
        return None
    live_axes = health.live_axes(axes)
    least_ms2 = max(least_ms2, _LEAST_CREST * float(item.vibration[:, Vibration.MEDIAN_RMS].max()))
    impacts = [
        Impact(round(level[Level.PEAK_AT] * item.window.duration_s, 4), round(level[Level.PEAK], 1), axis)
        for axis, level in zip(item.window.axes, item.levels.tolist(), strict=True)
        if axis in live_axes and level[Level.PEAK] >= least_ms2
    ]
    hardest = max(impacts, key=lambda impact: impact.peak_ms2, default=None)
    if hardest and item.window.follows and hardest.after_s < item.window.duration_s / 2:
        return None
    return hardest
