import re

import pytest
from prometheus_client import REGISTRY
from pydantic import SecretStr

import judder_services.gateway.service
import judder_services.runtime.registry_watch  # noqa: F401
from judder_services.features.frame_counts import FrameCounts
from judder_services.runtime.settings import Settings
from judder_services.scorer.fleet import Fleet
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def setting_rows():
    for name, field in Settings.model_fields.items():
        default = "" if isinstance(field.default, SecretStr) or field.default in (None, "") else f"`{field.default}`"
        yield f"| `JUDDER_{name.upper()}` | {default} | {field.description} |"


def metric_rows():
    families = {
        family.name: family
        for family in [*REGISTRY.collect(), *Fleet(Settings()).collect(), *FrameCounts(Settings()).collect()]
    }
    for name, family in sorted(families.items()):
        if name.startswith("judder_"):
            yield f"| `{name}{'_total' * (family.type == 'counter')}` | {family.type} | {family.documentation} |"


def test_the_reference_lists_exactly_the_settings_and_the_metrics():
    listed = [line for line in (ROOT / "docs/reference.md").read_text().splitlines() if line.startswith("| `")]
    assert listed == [*setting_rows(), *metric_rows()]


def test_the_python_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec(example, names := {})
    assert names["rows"][-1]["verdict"] == "fault"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(",", "").replace(" ", "-") for heading in headings]
