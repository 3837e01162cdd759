"""Templates in which every value is escaped."""

import base64

from jinja2 import BaseLoader, Environment, StrictUndefined


def environment(loader: BaseLoader) -> Environment:
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["png"] = lambda data: f"data:image/png;base64,{base64.b64encode(data).decode()}"
    return templates
