"""The staged selection: a screen, stepwise within each domain, stepwise over all, then pruning."""

from collections.abc import Iterable

import pandas as pd

from caseness.stats.stepwise import Regressions, Step, pruned, stepwise

SCREEN_P = 0.20
DOMAIN_P = 0.15
COMBINED_P = 0.05
LEAST_PARTIAL_R2 = 0.012
RECORD = ["step", "stage", "action", "term", "p_value", "partial_r2", "is_selected", "r2"]
Steps = list[tuple[str, Step]]


def staged_selection(regressions: Regressions, domains: dict[str, list[str]]) -> tuple[list[str], Steps]:
    steps: Steps = []

    def outcome_of(stage: str, taken: Iterable[Step]) -> list[str]:
        own = [(stage, step) for step in taken]
        steps.extend(own)
        return own[-1][1].chosen if own else []

    tests = {
        name: regressions.test(name, []) for names in domains.values() for name in names if name in regressions.groups
    }
    screened = outcome_of("screen", [Step("screen", tests, [name for name in tests if tests[name].p_value < SCREEN_P])])
    finalists = [
        name
        for domain, names in domains.items()
        for name in outcome_of(f"domain {domain}", stepwise(regressions, [n for n in names if n in screened], DOMAIN_P))
    ]
    combined = outcome_of("combined", stepwise(regressions, list(dict.fromkeys(finalists)), COMBINED_P))
    return outcome_of("partial r2", pruned(regressions, combined, LEAST_PARTIAL_R2)), steps


def step_tables(model: str, steps: Steps, regressions: Regressions) -> dict[str, pd.DataFrame]:
    record = pd.DataFrame(
        [
            (number, stage, step.action, name, *test, name in step.chosen, regressions.r2(step.chosen))
            for number, (stage, step) in enumerate(steps, 1)
            for name, test in step.tests.items()
        ],
        columns=RECORD,
    ).assign(model=model)
    selection = record[["model", "step", "term", "is_selected"]].assign(outcome="score", score=record["p_value"])
    return {"selection": selection, "index_steps": record}
