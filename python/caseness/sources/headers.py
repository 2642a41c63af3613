"""Shows a file's header in a message, unless it is a row of data that was taken for one."""

import re
from collections.abc import Sequence

from caseness.errors import suggestion
from caseness.sources.identifiers import CONTACT_PATTERN, DATE_PATTERN
from caseness.sources.names import split_words

# Nearly every header has one of these words, and few cells do.
HEADER_WORD_PATTERN = (
    r"(pat|patient|person|client|subject|u?subj|member|participant|record|study|user|p)?id|patient|client|subject|"
    r"participant|person|seqn|name|number|code|\w*date|dt|day|time|week|visit|age|sex|gender|score|total|fips|"
    r"(phq|gad|bdi|q|v|dx|item)\d*"
)
NO_HEADER = "Its first row does not look like a header. Check that the file has one."


def is_plausible_header(names: Sequence[str]) -> bool:
    has_values = any(
        re.fullmatch(rf"{DATE_PATTERN}|[+-]?[\d.,]+", name) or re.search(CONTACT_PATTERN, name) for name in names
    )
    words = (word for name in names if len(name) <= 40 for word in split_words(name))
    return not has_values and any(re.fullmatch(HEADER_WORD_PATTERN, word) for word in words)


def describe_header(names: Sequence[str]) -> str:
    return f"Its columns are: {', '.join(names[:30])}." if is_plausible_header(names) else NO_HEADER


def suggest_column(name: str, names: Sequence[str]) -> str:
    hint = suggestion(name, names)
    return hint if hint.startswith("Did you mean") or is_plausible_header(names) else NO_HEADER
