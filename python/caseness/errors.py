"""`UserError`, and the parts of its messages."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

REDACTED = "[value]"

_is_redacting = False  # process-wide, since readers raise on SQLMesh's threads


class UserError(Exception):
    """The user's files or settings are at fault. The message names the place and the fix."""


@contextmanager
def redact_cell_values(is_enabled: bool) -> Iterator[None]:
    """While `is_enabled`, keep cell values out of error messages. cron mails the errors of a `--quiet` run."""
    global _is_redacting
    previous, _is_redacting = _is_redacting, is_enabled
    try:
        yield
    finally:
        _is_redacting = previous


def is_redacting() -> bool:
    return _is_redacting


def format_cell(value: object) -> str:
    """Return `value`, which comes from a data file, as an error message may show it."""
    return REDACTED if _is_redacting else str(value)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them when none is near."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean `{by_lower_case[nearest[0]]}`?"
    options = list(by_lower_case.values())
    return f"Choose from: {', '.join(options[:30]) or '(none)'}{', ...' if len(options) > 30 else '.'}"
