"""The default detector's baseline, and how a bundle stores it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from typing_extensions import override

from judder.arrays import Array
from judder.windowing.profile import Profile
from judder_models.bundle import NamedArrays
from judder_models.detectors.default.conditions import KINDS, Conditions
from judder_models.detectors.default.limits import Limits
from judder_models.detectors.default.novelty import Novelty
from judder_models.detectors.default.version_1 import is_version_1, upgrade_version_1
from judder_models.detectors.interface import StoredBaseline
from judder_models.measures.indicators import indicators_at


@dataclass(frozen=True, kw_only=True)
class Baseline(StoredBaseline):
    """All that the default detector knows of one healthy machine. A bundle stores it in these arrays:

    - `condition`: the place of the kind in `KINDS`, the lowest and the highest value, `bin_hz` and `spread_share`.
    - `knots`, `speeds_hz`, `quiet_db`: the setpoints, and the shaft's speed and the quietest level at each.
    - `limits.NAME`, for each indicator: its usual level, healthy maximum and margin, as `(3, setpoints, channels)`.
      An indicator that has no such array has no limit.
    - `residuals`, `whitening`, `bands_db`: as in `Novelty`.
    - `novelty_limits`: the limit at each setpoint, and then `first_window_ratio`.
    """

    conditions: Conditions
    limits: Limits
    novelty: Novelty
    quiet_db: Array  # (setpoints,): the quietest that the running machine gets, in dB re 1 m/s²

    @classmethod
    @override
    def from_arrays(cls, arrays: NamedArrays, profile: Profile) -> Self:
        if is_version_1(arrays):
            arrays = upgrade_version_1(arrays, profile)
        return cls(
            conditions=_read_conditions(arrays),
            limits=_read_limits(arrays, profile),
            novelty=_read_novelty(arrays),
            quiet_db=arrays["quiet_db"],
        )

    @override
    def as_arrays(self, profile: Profile) -> NamedArrays:
        return {
            **_conditions_arrays(self.conditions),
            **_limits_arrays(self.limits, profile),
            **_novelty_arrays(self.novelty),
            "quiet_db": self.quiet_db,
        }


def _read_conditions(arrays: NamedArrays) -> Conditions:
    kind_number, lowest, highest, bin_hz, spread_share = arrays["condition"].tolist()
    return Conditions(
        kind=KINDS[int(kind_number)],
        setpoints=arrays["knots"],
        lowest=lowest,
        highest=highest,
        speeds_hz=arrays["speeds_hz"],
        bin_hz=bin_hz,
        spread_share=spread_share,
    )


def _conditions_arrays(conditions: Conditions) -> NamedArrays:
    kind_number = KINDS.index(conditions.kind)
    figures = [kind_number, conditions.lowest, conditions.highest, conditions.bin_hz, conditions.spread_share]
    return {"condition": np.array(figures), "knots": conditions.setpoints, "speeds_hz": conditions.speeds_hz}


def _read_limits(arrays: NamedArrays, profile: Profile) -> Limits:
    no_limit = np.full((3, len(arrays["knots"]), len(profile.axes) + 1), np.nan)
    by_indicator = [arrays.get(f"limits.{indicator.name}", no_limit) for indicator in indicators_at(profile.rate_hz)]
    usual_db, healthy_max_db, margin_db = np.stack(by_indicator, axis=2).astype(np.float32)
    return Limits(usual_db=usual_db, healthy_max_db=healthy_max_db, margin_db=margin_db)


def _limits_arrays(limits: Limits, profile: Profile) -> NamedArrays:
    stacked_db = np.array([limits.usual_db, limits.healthy_max_db, limits.margin_db])
    return {
        f"limits.{indicator.name}": np.ascontiguousarray(stacked_db[:, :, row])
        for row, indicator in enumerate(indicators_at(profile.rate_hz))
    }


def _read_novelty(arrays: NamedArrays) -> Novelty:
    *limits, first_window_ratio = arrays["novelty_limits"].tolist()
    return Novelty(
        setpoints=arrays["knots"],
        residuals=arrays["residuals"],
        whitening=arrays["whitening"],
        limits=np.array(limits),
        first_window_ratio=first_window_ratio,
        bands_db=arrays["bands_db"],
    )


def _novelty_arrays(novelty: Novelty) -> NamedArrays:
    return {
        "residuals": novelty.residuals,
        "whitening": novelty.whitening,
        "novelty_limits": np.append(novelty.limits, novelty.first_window_ratio),
        "bands_db": novelty.bands_db,
    }
