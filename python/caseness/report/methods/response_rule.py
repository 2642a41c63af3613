"""The selection path, and the rule as a tree."""

from collections.abc import Iterator

from caseness.report.blocks import Block, Table, Text, Tree
from caseness.report.charts import bars
from caseness.report.effects import effects_table
from caseness.report.methods import Parts, Story
from caseness.report.tables import Row, grouped
from caseness.report.words import FEWEST, estimate, named, number, p_value, percent, precise
from caseness.results.auditor import sum_counts

ENTRY_TEST_NOTE = (
    "A predictor may enter if it gains 0.02, and its p-value, adjusted for all candidates and learners, is at most "
    "0.025."
)
SHARE_NOTE = "The share of splits with no gain is not a p-value."


def _has_entry_tests(candidates: list[Row]) -> bool:
    return any(row.adjusted_p_value is not None for row in candidates)


class ResponseRule(Story):
    paper = "Talbot et al. 2024"
    model_building = (
        "Forward selection for each learner, by mean AUC over random 80/20 splits. A predictor enters if it gains "
        "0.02 and passes a cluster-robust score test, pooled over imputations and corrected for all candidates and "
        "learners. Under `as_published`, the paper's screen on the share of splits with no gain replaces that test. "
        "The best learner is served, and a tree of depth 1 gives the rule."
    )
    predictor_handling = "Numbers are standardised, and each level of a category is a candidate."
    missing_data = "Missing values are imputed many times, by chained forests with predictive mean matching."
    output = "A probability, and a rule with one cut."

    def question(self) -> str:
        return f"Which one or two baseline facts predict {self.event()}, and what is the rule of thumb?"

    def findings(self) -> Iterator[str]:
        if leaves := self._leaves():
            rates = " and ".join(f"{self._format_rate(leaf)} where `{leaf.rule}`" for leaf in leaves)
            yield f"The rule of thumb: among those it was found on, the event rate was {rates}."
            held_out = self.study.figure(self.study.lead, "auc", model="rule")
            if held_out and not self.study.is_as_published:
                yield f"Held out, a rule found this way has AUC {estimate(held_out)}."

    def parts(self) -> Parts:
        return {"The rule": self._rule, "The selection path": self._path}

    def _leaves(self) -> list[Row]:
        leaves = self.study.select("rules", "event_rate DESC, rule")
        return [] if any(leaf.n < FEWEST or self.study.names_few(leaf.rule) for leaf in leaves) else leaves

    def _format_rate(self, leaf: Row) -> str:
        size, events, _ = self.study.counts.cohort.leaves[leaf.rule]
        return self.study.disclosure.format_rate(events, size, percent(leaf.event_rate))

    def _rule(self) -> Iterator[Block]:
        study, leaves = self.study, self._leaves()
        if not leaves:
            yield Text(f"No rule was found that has {FEWEST} or more people on each side.")
            return
        sizes = {rule: classes.size for rule, classes in study.counts.cohort.leaves.items()}
        format_count = study.disclosure.format_count
        stability = [cut.stability for cut in study.select("response_rule_cuts") if cut.stability is not None]
        yield Tree(
            "The rule as a tree",
            f"{format_count(sum_counts(sizes.values()))} episodes learned from",
            [
                (leaf.rule, f"Event rate: {self._format_rate(leaf)}", f"{format_count(sizes[leaf.rule])} episodes")
                for leaf in leaves
            ],
            "These rates are not held out."
            + "".join(f" They include imputed values; {percent(s)} of imputations gave this cut." for s in stability),
        )
        yield effects_table(
            study,
            "The rule's odds ratio",
            "rule",
            "odds_ratio",
            note="Likely too strong: the cut was chosen on the same data.",
        )
        yield effects_table(
            study, "Logistic coefficients", "logistic", "coefficient", note="Per standard deviation, for a number."
        )

    def _path(self) -> Iterator[Block]:
        candidates = self.study.select("response_rule_candidates", "model, step, auc DESC, term", is_best_depth=True)
        steps = grouped((row for row in candidates if not self.study.names_few(row.term)), "model", "step")
        path = [next((row for row in rows if row.is_selected), rows[0]) for rows in steps.values()]
        yield self._candidates(
            "The best candidate at each step",
            path,
            "Means over random splits, with the range of the middle 95%. These chose the model, so they flatter it. "
            f"{ENTRY_TEST_NOTE if _has_entry_tests(path) else SHARE_NOTE} The grey line is chance.",
        )
        model = self.study.row.model if (self.study.row.model, 1) in steps else next(iter(steps), [""])[0]
        yield self._candidates(f"Each predictor alone, for {model}", steps.get((model, 1), []))

    def _candidates(self, title: str, rows: list[Row], note: str = "") -> Table:
        drawn = bars([(row.auc, row.auc_lower, row.auc_upper) for row in rows], 0.5)
        has_tests = _has_entry_tests(rows)
        return Table(
            title,
            ["Learner", "Step", "Predictor", "Entered", "AUC", "", "Gain", "Adjusted p" if has_tests else "No gain in"],
            [
                [
                    row.model,
                    str(row.step),
                    named(row.term),
                    "yes" if row.is_selected else "no",
                    f"{number(row.auc)} ({number(row.auc_lower)} to {number(row.auc_upper)})",
                    bar,
                    precise(row.gain),
                    p_value(row.adjusted_p_value) if has_tests else percent(row.share_without_gain),
                ]
                for row, bar in zip(rows, drawn, strict=True)
            ],
            note,
            words=4,
        )


STORY = ResponseRule
