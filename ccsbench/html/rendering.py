"""Render Jinja templates that extend `base.html`. Values are escaped unless they are `Markup`."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render_page(package: str, template: str, /, **context: Any) -> str:
    """Render the file `template` from the `templates` directory of `package`, and return the HTML."""
    return _get_environment(package).get_template(template).render(context)


@cache
def _get_environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("ccsbench.html")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    return environment
