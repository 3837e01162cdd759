"""Finds the motor that works harder than it used to.

A payload or a tired battery makes all of them work harder, so each is compared with the others.
"""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from judder.messages.conditions import MOTOR_COMMANDS, MOTOR_SPEEDS
from judder.messages.findings import Finding
from judder_models.measures.flights import FEWEST_MOTORS

_LEAST_RATIO = 1.1  # a battery that sits elsewhere, or a wind, makes about half as much difference


def motor_findings(medians: Mapping[str, float], usual: Mapping[str, float]) -> list[Finding]:
    """Compare the medians of a flight with the baseline's. The motor that stands out most comes first."""
    findings = [*_compare(MOTOR_COMMANDS, "command", medians, usual), *_compare(MOTOR_SPEEDS, "speed", medians, usual)]
    by_motor: dict[int | None, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.ratio or 0, reverse=True):
        by_motor.setdefault(finding.motor, finding)
    return list(by_motor.values())


def _compare(
    names: Sequence[str], quantity: str, medians: Mapping[str, float], usual: Mapping[str, float]
) -> Iterator[Finding]:
    rises = {
        motor: medians[name] / usual[name]
        for motor, name in enumerate(names, 1)
        if medians.get(name) and usual.get(name)
    }
    if len(rises) < FEWEST_MOTORS:
        return
    for motor, rise in rises.items():
        ratio = rise / median(other for other_motor, other in rises.items() if other_motor != motor)
        if ratio >= _LEAST_RATIO:
            yield Finding(
                fault="motor_effort",
                verdict="inspect",
                text=(
                    f"motor {motor} works harder: its {quantity} is up {ratio - 1:.0%} on the baseline, beside the "
                    "other motors'; look for a damaged propeller, or a load that is off centre"
                ),
                motor=motor,
                ratio=round(ratio, 3),
            )
