"""A damaged tooth: it changes the mesh once in each turn of its gear, which gives the mesh many sidebands.

A healthy gear that runs a little out of true has only the first sideband on either side.
"""

from collections.abc import Mapping

import numpy as np

from judder.machines.parts import GearStage
from judder.messages.findings import Finding
from judder_models.kinematics.spectra import OrderSpectrum

_SIDEBANDS = 6  # on either side, of which the first is left out
_LEAST_HEIGHT_DB = 15.0  # of a line, over the spectrum around it
_FEWEST_SIDEBANDS = 6  # of the ten
_LEAST_SIDEBAND_RATIO = 0.3  # of their amplitudes together, to the mesh's own
_SLACK_SHARE = 0.001  # of the mesh's order: how well the shaft's speed is known


def top_order(gears: tuple[GearStage, ...]) -> float:
    """Return the order up to which spectra must reach."""
    return max(
        (stage.teeth + (_SIDEBANDS + 1) * max(1, stage.teeth / stage.mating_teeth) for stage in gears), default=0
    )


def find_gear_fault(spectra: Mapping[str, OrderSpectrum], stage: GearStage, *, shaft_hz: float) -> Finding | None:
    """Look at both gears of a stage, on each axis, and return the clearest finding."""
    gears = {stage.teeth: 1.0, stage.mating_teeth: stage.teeth / stage.mating_teeth}
    findings = (
        _examine(spectrum, axis, mesh_order=stage.teeth, teeth=teeth, gear_order=gear_order, shaft_hz=shaft_hz)
        for axis, spectrum in spectra.items()
        for teeth, gear_order in gears.items()
    )
    return max(filter(None, findings), key=lambda finding: (len(finding.lines_hz), finding.height_db), default=None)


def _examine(
    spectrum: OrderSpectrum, axis: str, *, mesh_order: int, teeth: int, gear_order: float, shaft_hz: float
) -> Finding | None:
    is_resolved = gear_order > 2 * spectrum.line_orders
    if not is_resolved or mesh_order + (_SIDEBANDS + 1) * gear_order > spectrum.top_order:
        return None
    mesh_bin = spectrum.peak_bin(mesh_order, _SLACK_SHARE * mesh_order)
    steps = [side * step for step in range(2, _SIDEBANDS + 1) for side in (-1, 1)]
    orders = sorted(mesh_bin * spectrum.bin_orders + step * gear_order for step in steps)
    bins = np.array([spectrum.peak_bin(order) for order in orders if order > 0])
    bins = bins[spectrum.heights_db[bins] >= _LEAST_HEIGHT_DB]
    ratio = np.linalg.norm(spectrum.amplitudes[bins]) / spectrum.amplitudes[mesh_bin]
    if len(bins) < _FEWEST_SIDEBANDS or ratio < _LEAST_SIDEBAND_RATIO:
        return None

    lines_hz = (np.append(mesh_bin, bins) * spectrum.bin_orders * shaft_hz).round(1).tolist()
    return Finding(
        fault="gear_mesh",
        verdict="inspect",
        text=(
            f"a damaged tooth on the gear with {teeth} teeth: the mesh at {lines_hz[0]:g} Hz has {len(bins)} sidebands "
            f"{gear_order * shaft_hz:.1f} Hz apart, together {ratio:.0%} of its height; inspect the teeth and the oil"
        ),
        axis=axis,
        order=float(mesh_order),
        lines_hz=lines_hz,
        height_db=round(float(spectrum.heights_db[bins].max()), 1),
    )
