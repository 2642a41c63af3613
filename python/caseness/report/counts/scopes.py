"""The scopes within which counts from different tables and studies can be subtracted."""

from typing import TYPE_CHECKING, NamedTuple

from caseness.results.auditor import Auditor, Count

if TYPE_CHECKING:
    from caseness.report.study import Study


class Classes(NamedTuple):
    """A group's size, and how many in it had the event and did not."""

    size: Count
    events: Count
    non_events: Count


def declare_size(auditor: Auditor, dataset: str, value: int, subgroup: str | None = None) -> Count:
    """Declare the size of a cohort of `dataset`, or of its part in `subgroup`, which reads `column=value`."""
    return auditor.declare(value, ("size", dataset, subgroup))


def declare_classes(
    study: Study, dataset: str, size: int, events: int, subgroup: str | None = None, outcome: str = "event"
) -> Classes:
    """Declare a group's classes. Events on one instrument or diagnosis can be nested, so studies share the scope."""
    auditor = study.disclosure.auditor
    scope = dataset, subgroup, outcome, study.outcome.get("instrument") or study.options.get("target")
    classes = Classes(
        declare_size(auditor, dataset, size, subgroup),
        auditor.declare(events, ("events", *scope)),
        auditor.declare(size - events, ("non_events", *scope)),
    )
    auditor.declare_partition(classes.size, classes[1:])
    return classes
