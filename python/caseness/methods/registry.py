"""The methods by name. Each is imported only when a study uses it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from caseness.methods.base import Method

METHODS = {
    "forecast": ("caseness.methods.forecast.estimator", "Forecast"),
    "response_rule": ("caseness.methods.response_rule.estimator", "ResponseRule"),
    "three_way": ("caseness.methods.three_way.estimator", "ThreeWay"),
    "prognostic_index": ("caseness.methods.prognostic_index.estimator", "PrognosticIndex"),
    "progression": ("caseness.methods.progression.estimator", "Progression"),
}


def method_named(name: str) -> type[Method]:
    module, estimator = METHODS[name]
    return getattr(import_module(module), estimator)
