"""Rendering a page. Everything that goes into a template is escaped."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from toqb_ray.llm.spend import dollars
from toqb_ray.version import __version__


def render(template: str, **values: Any) -> bytes:
    return _environment().get_template(template).render(version=__version__, **values).encode()


@cache
def _environment() -> SandboxedEnvironment:
    loader = ChoiceLoader([PackageLoader("toqb_ray.analysis"), PackageLoader("toqb_ray", ".")])
    environment = SandboxedEnvironment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"n": "{:,.0f}".format, "percent": "{:.1%}".format, "dollars": dollars}
    return environment
