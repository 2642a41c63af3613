"""A study that a dataset can support."""

from collections import Counter

from caseness.drafting.claims_study import draft_claims_study
from caseness.drafting.draft import Finding, Line, flow, guess
from caseness.workspace.instruments import Instrument
from caseness.workspace.paths import Workspace

LEAST_PEOPLE, MOST_REVIEWS = 50, 8


def first_study(
    workspace: Workspace, dataset: str, findings: list[Finding], instruments: dict[str, Instrument]
) -> list[Line] | str:
    """Its settings, or the reason that there is none."""
    inputs = {source.input for finding in findings for source in finding.sources}
    if "claims" in inputs and "assessments" not in inputs:
        if "enrollment" not in inputs:
            return "a study of claims needs an `enrollment` file too"
        return draft_claims_study(workspace, dataset, [source for finding in findings for source in finding.sources])
    sittings = {sitting for finding in findings for sitting in finding.sittings}
    counts = Counter((name, who) for name, who, _ in sittings)
    repeats = {name: sorted(n for (its, _), n in counts.items() if its == name and n > 1) for name in instruments}
    name = next(name for name in repeats if 2 * len(repeats[name]) >= max(map(len, repeats.values())))
    if (people := len(repeats[name])) < LEAST_PEOPLE:
        return f"{people} people were seen with a second score, and a study needs {LEAST_PEOPLE} or so"
    predictors = list(dict.fromkeys(predictor for finding in findings for predictor in finding.predictors))
    reviews = min(MOST_REVIEWS, repeats[name][3 * people // 4])
    event = "reliable_improvement" if instruments[name].reliable_change else "response"
    common = [
        Line("dataset", dataset),
        Line("outcome", f"{{instrument: {name}, event: {event}}}", guess("judged at the last score")),
    ]
    if reviews < 3:
        return [
            Line("method", "prognostic_index", guess("most people have two scores, so it predicts from the start")),
            *common,
            Line("predictors", flow([name, *predictors]), guess("add whatever else was known at the start")),
        ]
    return [
        Line("method", "forecast", guess("scores are repeated, so it predicts again after each")),
        *common,
        *([Line("predictors", flow(predictors), guess("known at the start"))] if predictors else []),
        Line("options", f"{{reviews: {reviews}}}", guess("from how many scores people have")),
    ]
