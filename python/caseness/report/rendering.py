"""Fills a template, with all text escaped."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

CODE = re.compile(r"`([^`]+)`")


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def _prose(text: str) -> Markup:
    """Text between backticks is set as code."""
    return text if isinstance(text, Markup) else Markup(CODE.sub(r"<code>\1</code>", str(escape(text))))


def _figure(text: str) -> Markup:
    """On a narrow screen an interval drops below its estimate, in one piece."""
    if isinstance(text, Markup) or " (" not in text:
        return escape(text)
    return Markup("{} <span>({}</span>").format(*text.split(" (", 1))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "figure": _figure, "kind": lambda block: type(block).__name__}
    return environment
