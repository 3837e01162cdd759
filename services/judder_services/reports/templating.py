"""Templates in which every value is escaped."""

import base64

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def templates_of(*packages: str) -> Environment:
    """Return the templates in these packages' folders `templates`. The filter `png` turns a picture into a URL."""
    loader = ChoiceLoader([PackageLoader(package) for package in packages])
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["png"] = _data_url
    return templates


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
