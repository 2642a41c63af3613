"""Matches the names in a file to ours, ignoring case and spacing."""

import re
from collections.abc import Collection
from functools import lru_cache


@lru_cache(maxsize=2**16)
def snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


@lru_cache(maxsize=2**16)
def squashed(name: str) -> str:
    return snake_case(name).replace("_", "")


def split_words(name: str) -> list[str]:
    """Return the words of `name` in lower case. `NHSNumber` has two."""
    return snake_case(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", "_", name)).split("_")


def same_names(name: str, known: Collection[str]) -> list[str]:
    """The known names that match, at the strictest level where any does."""
    for spelling in (str.strip, snake_case, squashed):
        wanted = spelling(name)
        if matches := [option for option in known if wanted and spelling(option) == wanted]:
            return matches
    return []
