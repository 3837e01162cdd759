"""Writes the report of `judder check`: one HTML file that needs nothing else."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from judder_models.checking.check import Check, Verdict
from judder_services.reports.templating import templates_of


def write_check_report(checks: Sequence[Check], problems: Sequence[str], path: Path) -> None:
    """List the recordings with their findings, the most urgent first. `problems` are of unreadable files."""
    ranked = sorted(checks, key=lambda done: get_args(Verdict).index(done.verdict))
    page = templates_of("judder_services.reports").get_template("check.html").render(checks=ranked, problems=problems)
    path.write_text(page, encoding="utf-8", errors="backslashreplace")
