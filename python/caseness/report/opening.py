"""A study in plain words. They claim only what the intervals of its held-out figures show."""

from collections.abc import Iterator

from caseness.report.blocks import Block, Text
from caseness.report.cautions import caution_blocks
from caseness.report.methods import COMPLETE
from caseness.report.study import Sample, Study
from caseness.report.tables import Row
from caseness.report.words import estimate, is_number, number, percent, precise

BEATS = "Beats the comparator"
NO_GAIN = "Not shown to beat the comparator"
CHANCE = "Not shown to beat chance"
UNTESTED = "Too few people to judge"
SLIGHT_GAIN = 0.02


def opening(study: Study) -> Iterator[Block]:
    yield Text(study.story.question(), "The question.")
    yield Text(" ".join([*_answer(study), *study.story.findings()]), "The answer.", "answer")
    yield Text(" ".join(_trust(study)), "How far to trust it.")
    yield from caution_blocks(study.cautions, study.disclosure)


def main_metric(outcome: str) -> str:
    return "r2" if outcome == "score" else "auc"


def chance_level(outcome: str) -> float:
    """The main metric of a model that knows nothing."""
    return 0 if outcome == "score" else 0.5


def verdict(study: Study, sample: Sample, outcome: str) -> str:
    """It must also hold for the whole dataset, which the cautions speak of, and in a release's complete weeks."""
    metric, samples = main_metric(outcome), [sample, sample.overall]
    if sample.split == "prospective":
        samples.append(sample._replace(subgroup=COMPLETE))
    if not all(study.figure(one, metric, outcome) for one in samples):
        return UNTESTED

    def is_above(metric: str, level: float) -> bool:
        figures = (study.figure(one, metric, outcome) for one in samples)
        return all(figure and is_number(figure.ci_lower) and figure.ci_lower > level for figure in figures)

    if not is_above(metric, chance_level(outcome)):
        return CHANCE
    return BEATS if is_above(f"{metric}_gain", 0) else NO_GAIN


def short_verdict(study: Study) -> str:
    """For the first outcome, and the worst that any other dataset or later test found."""
    if study.is_as_published:
        return "For replication only"
    if study.row.model == "base_rate":
        return "No predictor found"
    outcome = next(iter(study.story.outcomes))
    own = verdict(study, study.lead, outcome)
    others = {verdict(study, sample, outcome) for sample in study.leads if sample != study.lead} - {UNTESTED}
    if own != BEATS:
        return own
    own += ", but only slightly" * _is_slight(study, study.lead, outcome)
    return own + " (not shown in every test)" * bool(others - {BEATS})


def _is_slight(study: Study, sample: Sample, outcome: str) -> bool:
    gain = study.figure(sample, f"{main_metric(outcome)}_gain", outcome)
    return gain is not None and gain.value < SLIGHT_GAIN


def _answer(study: Study) -> Iterator[str]:
    if study.row.model == "base_rate":
        yield "No predictor was found, so everyone gets the same prediction. That does not show that none exists."
        return
    if study.is_as_published:
        yield "This follows the paper's design, flaws included, so it does not show how well the model would do in use."
    outcomes, sample = study.story.outcomes, study.lead
    for position, (outcome, name) in enumerate(outcomes.items()):
        figure = study.figure(sample, main_metric(outcome), outcome)
        if figure is None:
            yield f"Too few people could be tested to say how well it predicts {name}."
            continue
        who = f"{who.capitalize()}, it" if (who := study.story.describe(sample)) and not position else "It"
        if outcome == "score":
            share = percent(figure.value) if figure.value > 0 else "none"
            yield f"{who} explained {share} of the differences between people's scores: R² {estimate(figure)}."
        else:
            chance = "" if position else ", where a coin would get 50%"
            pairs = f"picked the right one in {percent(figure.value)} of pairs with and without {name}"
            yield f"{who} {pairs}{chance}: AUC {estimate(figure)}."
        yield _comparison(study, sample, outcome, "the comparator" if position else study.story.comparator)


def _comparison(study: Study, sample: Sample, outcome: str, comparator: str) -> str:
    metric, found = main_metric(outcome), verdict(study, sample, outcome)
    plain, gain = study.figure(sample, metric, outcome, "comparator"), study.figure(sample, f"{metric}_gain", outcome)
    against = f"{comparator} ({number(plain.value)})" if plain else comparator
    if found == CHANCE:
        return "That is not shown to be better than chance."
    if gain and is_number(gain.ci_upper) and gain.ci_upper < 0:
        return f"That is worse than {against}."
    if found == BEATS and study.is_as_published:
        return f"On the paper's own terms, that is above {against}."
    if found == BEATS:
        better = "only slightly better" if _is_slight(study, sample, outcome) else "better"
        return f"That is {better} than {against}: the gain is {estimate(gain, precise)}."
    return f"That is not shown to be better than {against}."


def _trust(study: Study) -> Iterator[str]:
    outcome = next(iter(study.story.outcomes))
    if study.tables.datasets[study.dataset].is_simulated:
        yield "The data is simulated, so none of this says anything about real people."
    yield f"It rests on {study.size}."
    if study.is_as_published:
        yield "The figures are the paper's own kind of estimate, and may flatter. Do not use them to guide care."
    else:
        apart = f"the same `{cluster}`" if (cluster := study.settings["cluster"]) else "that person"
        yield f"Each was predicted by a model that had seen nothing from {apart}."
    if study.row.model != "base_rate" and not study.is_as_published:
        yield from calibration(study, study.lead, outcome)
    for sample in study.leads:
        if sample.split in ("external", "prospective"):
            where = f"On `{sample.dataset}`" + (
                ", which it never learned from" if sample.split == "external" else ", since the model was frozen"
            )
            figure = study.figure(sample, main_metric(outcome), outcome)
            if verdict(study, sample, outcome) == UNTESTED:
                yield f"{where}, too few outcomes are in to judge it."
                continue
            yield f"{where}, {'R²' if outcome == 'score' else 'AUC'} was {estimate(figure)}."
            yield _comparison(study, sample, outcome, "the comparator")
            unbiased = sample._replace(subgroup=COMPLETE) if sample.split == "prospective" else sample
            yield from calibration(study, unbiased, outcome, is_brief=True)
    tested = {sample.dataset for sample in study.leads}
    yield from (f"`{name}` has too few outcomes to test it on." for name in study.datasets[1:] if name not in tested)
    if not study.datasets[1:]:
        yield "It has not been tested on data from anywhere else."


def calibration(study: Study, sample: Sample, outcome: str, is_brief: bool = False) -> Iterator[str]:
    slope, intercept = (study.figure(sample, f"calibration_{name}", outcome) for name in ("slope", "intercept"))
    faults = [
        *_side(slope, 1, "too extreme", "too close to the average"),
        *_side(intercept, 0, "too high on average", "too low on average"),
    ]
    what = "predicted scores" if outcome == "score" else "predicted chances"
    if faults:
        where = " there" if is_brief else f" {who}" if (who := study.story.describe(sample)) else ""
        yield f"Its {what} were {' and '.join(faults)}{where}."
    elif slope and not is_brief:
        is_close = is_number(slope.ci_lower) and slope.ci_lower > 0.7 and slope.ci_upper < 1.4
        found = f"Its {what} were not clearly off" if is_close else f"It is unclear whether its {what} are to scale"
        yield f"{found}: the calibration slope, ideally 1, is {estimate(slope)}."


def _side(figure: Row | None, ideal: float, below: str, above: str) -> list[str]:
    if figure is None or not is_number(figure.ci_lower):
        return []
    return [below] if figure.ci_upper < ideal else [above] if figure.ci_lower > ideal else []
