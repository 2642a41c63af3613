"""Which of a statistical file's value labels mean no answer."""

import re
from collections.abc import Collection

from caseness.sources.sentinels import SENTINEL_CODES

NO_ANSWER_LABEL = re.compile(
    r"(?i)[\W\d]*((item|question|system|user|valid|legitimate|logical)\W+)?("
    r"refus|declin|missing|unknown|unsure|skip|inapplicable|invalid|unavailable|(do(es)? ?n.?t|did ?n.?t) (know|answer|"
    r"apply|remember|recall)|(prefers?|rather) not|can.?not (say|choose|recall|remember)|can.t (say|choose|recall)|"
    r"no (answer|response|data|information)|non.?response|(dk|na|n/a|niu)\b|"
    r"not (applicable|asked|stated|answered|known|recorded|reported|available|ascertained|given|sure|in universe))"
)
# The label of a top or bottom code, such as "90 or older", in which the code is an approximate value.
BOUND_LABEL = re.compile(r"(?i)\b(or|and) (more|less|over|under|above|below|older|younger|higher|lower)|\d ?\+|[<>≤≥]")


def find_no_answer_codes(labels: dict[str, str], unlabelled_values: Collection[float] = ()) -> set[str]:
    """Return the codes whose label says so, and the sentinel codes outside the range of `unlabelled_values`."""
    codes = {code for code, label in labels.items() if NO_ANSWER_LABEL.match(label)}
    if not unlabelled_values:
        return codes
    low, high = min(unlabelled_values), max(unlabelled_values)
    for code, label in labels.items():
        if re.fullmatch(r"-?\d+(\.\d+)?", code) and not BOUND_LABEL.search(label):
            value = float(code)
            is_scale_end = code.removeprefix("-") in labels and value >= -10  # -3 "much worse" beside 3 "much better"
            is_below = value < 0 <= low and not is_scale_end
            is_far = value in SENTINEL_CODES and abs(value) > 9 and abs(value) > 1.2 * max(high, -low)
            codes |= {code} if is_below or is_far else set()
    return codes
