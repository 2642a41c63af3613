"""The counts behind `metrics`. A rate times its sample's size is a count, so each is shown only with those counts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from caseness.report.counts.scopes import Classes, declare_classes, declare_size
from caseness.results.auditor import Count, sum_counts
from caseness.results.curves import Thresholds

if TYPE_CHECKING:
    from caseness.report.study import Sample, Study

# Subgroups that are stages of the cohort itself, and so share its scope.
STAGES = {"attends_again=true", "completed_all_reviews=true", "is_trainable=true", "is_complete=true"}
AT_SPECIFICITY = {f"sensitivity_at_{level}": level / 100 for level in (95, 90, 97)}  # in order of release
VERDICTS = ["true_positive", "false_positive", "false_negative", "true_negative"]
# A metric's numerator and denominator, as fields of `Confusion`.
CALL_FRACTIONS = {
    "sensitivity": (["true_positive"], ["true_positive", "false_negative"]),
    "specificity": (["true_negative"], ["true_negative", "false_positive"]),
    "ppv": (["true_positive"], ["true_positive", "false_positive"]),
    "npv": (["true_negative"], ["true_negative", "false_negative"]),
    "accuracy": (["true_positive", "true_negative"], VERDICTS),
    "f1": (["true_positive"], ["true_positive", "false_positive", "false_negative"]),
}
CALL_ALIASES = {
    "adjusted_ppv": "ppv",
    "adjusted_npv": "ppv",
    "adjusted_sensitivity": "sensitivity",
    "adjusted_specificity": "sensitivity",
}
# For a weak model, these are functions of the event rate alone.
LOSSES = {"brier", "log_loss"}


class Confusion(NamedTuple):
    true_positive: Count
    false_positive: Count
    false_negative: Count
    true_negative: Count


class MetricCounts:
    """Samples that pool a forecast's reviews are left out: they are sums over reviews, and are never shown."""

    def __init__(self, study: Study) -> None:
        self.study, self.auditor = study, study.disclosure.auditor
        self.sizes = {
            sample: declare_size(self.auditor, sample.dataset, n, _get_scope(sample))
            for sample, n in sorted(study.sizes.items(), key=repr)
            if not study.is_pooled(sample)
        }
        self.classes: dict[str, dict[Sample, Classes]] = {}  # by outcome
        self._weighted: set[Sample] = set()
        self._confusions: dict[tuple[Sample, str], dict[tuple[Sample, str], Confusion]] = {}
        self._accuracies: dict[tuple[Sample, str, str], dict[Sample, tuple[Count, Count]]] = {}
        self._declare_families({sample: (size,) for sample, size in self.sizes.items()}, has_weights=False)
        for outcome in ("event", "non_response"):
            self.classes[outcome] = dict(self._declare_classes(outcome))
            self._declare_families({sample: classes[1:] for sample, classes in self.classes[outcome].items()})
        for sample, classes in self.classes["non_response"].items():
            if remitters := self.classes["event"].get(sample):
                self.auditor.declare_subsets(classes.size, [remitters.events, classes.events])
        self._declare_splits()

    def release_samples(self, samples: Iterable[Sample]) -> None:
        """Release the sizes of `samples`, and then their classes, in the order given."""
        known = [sample for sample in samples if sample in self.sizes]
        for sample in known:
            self.auditor.release(self.sizes[sample])
        for by_sample in self.classes.values():
            for sample in known:
                self.auditor.release(*by_sample.get(sample, ()))

    def get_classes(self, sample: Sample, outcome: str) -> Classes | None:
        return self.classes.get(outcome, {}).get(sample)

    def are_classes_shown(self, sample: Sample, outcome: str) -> bool:
        classes = self.get_classes(sample, outcome)
        return classes is not None and self.auditor.release(*classes)

    def is_shown(self, sample: Sample, metric: str, outcome: str = "event", model: str = "served") -> bool:
        """Return whether the counts that `metric` would reveal, if any, may be shown."""
        metric = CALL_ALIASES.get(metric, metric)
        if metric in LOSSES or metric == "event_rate":
            return self.are_classes_shown(sample, outcome)
        if metric in AT_SPECIFICITY:
            return self.are_classes_shown(sample, outcome) and metric in self.get_thresholds(sample, outcome, model)[1]
        if metric == "accuracy_at_half":
            return self.are_classes_shown(sample, outcome) and self._is_accuracy_shown(sample, outcome, model)
        if metric not in CALL_FRACTIONS:
            return True
        if not (confusion := self.get_confusion(sample, outcome, model)):
            return False
        cells = (getattr(confusion, name) for name in CALL_FRACTIONS[metric][1])
        return self.are_classes_shown(sample, outcome) and self.auditor.release(*cells)

    def get_fraction(self, sample: Sample, metric: str, outcome: str, model: str) -> tuple[Count, Count] | None:
        """Return the numerator and denominator of an event rate, or of a rate from the confusion matrix."""
        if metric == "event_rate" and (classes := self.get_classes(sample, outcome)):
            return classes.events, classes.size
        if metric in CALL_FRACTIONS and (confusion := self.get_confusion(sample, outcome, model)):
            numerator, denominator = (sum_counts(getattr(confusion, n) for n in ns) for ns in CALL_FRACTIONS[metric])
            return numerator, denominator
        return None

    def get_confusion(self, sample: Sample, outcome: str, model: str) -> Confusion | None:
        """Return the confusion matrix. Those of all the sample's sibling subgroups are declared with it."""
        key = sample._replace(subgroup=None), model
        if key not in self._confusions:
            self._confusions[key] = self._declare_confusions(*key)
        return self._confusions[key].get((sample, outcome))

    def declare_unweighted_confusion(self, sample: Sample, model: str, values: Mapping[str, int]) -> Confusion:
        """Return the counts of a confusion matrix that another table gives by verdict."""
        cells = [values.get(verdict, 0) for verdict in VERDICTS]
        confusion = self.get_confusion(sample, "event", model)
        if confusion and cells == [count.value for count in confusion]:
            return confusion
        classes = declare_classes(self.study, sample.dataset, sum(cells), cells[0] + cells[2])
        return self._declare_confusion(classes, cells[0], cells[3])

    def get_thresholds(self, sample: Sample, outcome: str, model: str) -> tuple[Thresholds, dict[str, float]]:
        """Return the thresholds that metrics show, and the sensitivities at set specificities that are among them."""
        _, events, non_events = (count.value for count in self.classes[outcome][sample])
        thresholds, accepted = Thresholds(events, non_events, self.auditor.rules), {}
        if confusion := self.get_confusion(sample, outcome, model):
            thresholds.shown.append((confusion.true_positive.value, confusion.false_positive.value))
        for metric, specificity in AT_SPECIFICITY.items():
            if figure := self.study.figure(sample, metric, outcome, model):
                hits, false_positives = round(events * figure.value), int(round(non_events * (1 - specificity), 9))
                is_small = any(map(self.auditor.rules.is_small, (hits, false_positives)))
                if not is_small and thresholds.try_add(hits, false_positives):
                    accepted[metric] = hits / events
        return thresholds, accepted

    def _declare_classes(self, outcome: str) -> Iterator[tuple[Sample, Classes]]:
        rates = {sample: rate for sample in self.sizes if (rate := self.study.figure(sample, "event_rate", outcome))}
        self._weighted |= {s.overall for s, r in rates.items() if abs(r.n * r.value - round(r.n * r.value)) > 1e-4}
        for sample, rate in rates.items():
            # A weighted rate times `n` is only near a count, so it has a scope of its own.
            name = f"weighted {outcome} of {self.study.name}" if sample.overall in self._weighted else outcome
            events = round(rate.n * rate.value)
            yield sample, declare_classes(self.study, sample.dataset, rate.n, events, _get_scope(sample), name)

    def _declare_splits(self) -> None:
        """Declare that a paper's test and validation parts, or the samples before and after a release, are disjoint."""
        study = self.study
        splits = ("internal",) if study.is_as_published else ("test", "prospective")
        parts = [
            classes
            for sample, classes in self.classes["event"].items()
            if sample.dataset == study.dataset and sample.split in splits and sample.review in (None, 1)
            if sample.subgroup in (None, "part=validation")
        ]
        if len(parts) > 1 and sum(part.size.value for part in parts) <= study.row.n:
            total = declare_classes(study, study.dataset, study.row.n, study.row.events)
            for index in range(1 if self._weighted else len(total)):
                self.auditor.declare_subsets(total[index], (part[index] for part in parts))

    def _declare_families(self, counts: Mapping[Sample, Sequence[Count]], has_weights: bool = True) -> None:
        """Declare that each of a sample's `counts` is the sum of those of the subgroups that one column makes."""
        families: dict[tuple[Sample, str], list[Sample]] = {}
        for sample in counts:
            whole, column = sample._replace(subgroup=None), (sample.subgroup or "").partition("=")[0]
            if column not in ("", "part") and whole in counts:  # the validation part is outside the test sample
                families.setdefault((whole, column), []).append(sample)
        for (whole, _), members in families.items():
            is_complete = sum(self.sizes[member].value for member in members) == self.sizes[whole].value
            for index, total in enumerate(counts[whole]):
                parts = (counts[member][index] for member in members)
                self.auditor.declare_partition(total, parts, has_weights and is_complete)

    def _list_siblings(self, whole: Sample, outcome: str) -> list[Sample]:
        """Return `whole` and its subgroups, in order of release."""
        siblings = (sample for sample in self.classes[outcome] if sample._replace(subgroup=None) == whole)
        return sorted(siblings, key=lambda sample: (sample not in self.study.leads, -self.sizes[sample].value))

    def _declare_confusion(self, classes: Classes, true_positives: int, true_negatives: int) -> Confusion:
        confusion = Confusion(
            self.auditor.declare(true_positives),
            self.auditor.declare(classes.non_events.value - true_negatives),
            self.auditor.declare(classes.events.value - true_positives),
            self.auditor.declare(true_negatives),
        )
        self.auditor.declare_partition(classes.events, [confusion.true_positive, confusion.false_negative])
        self.auditor.declare_partition(classes.non_events, [confusion.true_negative, confusion.false_positive])
        return confusion

    def _declare_confusions(self, whole: Sample, model: str) -> dict[tuple[Sample, str], Confusion]:
        confusions: dict[tuple[Sample, str], Confusion] = {}
        for outcome, by_sample in self.classes.items():
            for sample in self._list_siblings(whole, outcome):
                rates = [self.study.figure(sample, name, outcome, model) for name in ("sensitivity", "specificity")]
                if any(rates):
                    correct = (
                        round(count.value * rate.value) if rate else 0
                        for count, rate in zip(by_sample[sample][1:], rates, strict=True)
                    )
                    confusions[sample, outcome] = self._declare_confusion(by_sample[sample], *correct)
            self._declare_families({sample: cells for (sample, name), cells in confusions.items() if name == outcome})
        for (sample, outcome), confusion in confusions.items():
            if outcome == "non_response" and (remitters := confusions.get((sample, "event"))):
                self.auditor.declare_subsets(self.sizes[sample], [*remitters[:2], *confusion[:2]])
        for (sample, outcome), confusion in confusions.items():
            if self.are_classes_shown(sample, outcome):
                self.auditor.release_each(confusion)
        return confusions

    def _is_accuracy_shown(self, sample: Sample, outcome: str, model: str) -> bool:
        key = sample._replace(subgroup=None), outcome, model
        if key not in self._accuracies:
            self._accuracies[key] = counts = {}
            for sibling in self._list_siblings(key[0], outcome):
                if figure := self.study.figure(sibling, "accuracy_at_half", outcome, model):
                    correct = round(figure.n * figure.value)
                    counts[sibling] = self.auditor.declare(correct), self.auditor.declare(figure.n - correct)
                    self.auditor.declare_partition(self.sizes[sibling], counts[sibling])
            self._declare_families(counts)
            for sibling, pair in counts.items():
                self.auditor.release(self.sizes[sibling], *pair)
        return self.auditor.release(*self._accuracies[key][sample])


def _get_scope(sample: Sample) -> str | None:
    if sample.subgroup == "attends_again=false":  # those who leave at one review are disjoint from those at another
        return f"{sample.subgroup} at {sample.review}"
    return None if sample.subgroup in STAGES else sample.subgroup
