"""Cautions in plain words."""

import re

from caseness.report.blocks import Text
from caseness.report.counts.disclosure import Disclosure
from caseness.report.tables import Row, grouped
from caseness.report.words import format_count_range

# The gravest come first.
HEADLINES = {
    "as_published": "It follows the paper's design, flaws included.",
    "no_predictor": "No predictor found.",
    "no_better_than_chance": "Not shown to beat chance.",
    "no_better_than_the_mean": "Not shown to beat guessing the average.",
    "calibration_drift": "Its chances have drifted since it was frozen.",
    "no_gain_over_comparator": "Not shown to beat the comparator.",
    "comparator_served": "It serves the comparator.",
    "cut_points_fall_short": "Its calls are right less often than intended.",
    "below_useful_r2": "It explains less than the paper thought useful.",
    "small_sample": "The sample is too small for the number of predictors tried.",
    "unbalanced": "Weighting left the exposed and the unexposed unlike.",
    "heavy_censoring": "Many people left before their outcome was known.",
    "input_shift": "The people it now sees differ from those it learned from.",
    "incomplete_outcomes": "The outcomes since it was frozen are incomplete.",
    "few_clusters": "There are few clusters.",
    "dropout_flatters": "Figures that include dropouts are flattering.",
    "cut_chosen_on_the_same_data": "The rule of thumb is likely to look stronger than it is.",
    "classes_separate": "Some effects are too extreme to estimate in the usual way.",
    "r2_pools_two_groups": "Pooling two groups changes R².",
    "mostly_missing_predictor": "A predictor is mostly missing.",
    "no_remitter_calls": "Nobody is called a likely remitter.",
    "no_non_responder_calls": "Nobody is called a likely non-responder.",
    "treatment_in_index": "Treatment is part of the index.",
    "site_in_index": "Site is part of the index.",
    "people_in_two_clusters": "Some people are in two clusters.",
    "association_only": "An association is not a cause.",
    "unseen_levels": "Some categories were never seen in training.",
    "planned_end_dates": "Episodes with a planned end count as open.",
    "identifier_column": "Columns that could identify people were left out.",
    "unknown_instrument": "Rows of an unknown questionnaire were skipped.",
}
# These quote a cell, which could hold anything, or a rate whose counts may be hidden.
REPLACED_DETAILS = {
    "unknown_instrument": "The table `cautions` says which.",
    "cut_points_fall_short": "Held out, a call was right less than 70% of the time. See the three calls.",
}
# These quote numbers of clusters, parameters or days, and never of people.
WITHOUT_COUNTS = {"as_published", "few_clusters", "heavy_censoring", "dropout_flatters", "cover_before_claims"}
INTEGER = r"(?<![\w.,/-])\d+(?:,\d{3})*(?![\w%/-]|[.,]\d)"
NOT_PEOPLE = "columns?|levels?|categor(?:y|ies)|days?|files?|clusters?|folds?|permutations?|imputations?|splits?"
# Text in backticks matches first, so that a number in a column's name is skipped.
COUNT = re.compile(rf"`[^`]*`|(?P<count>{INTEGER})(?! (?:{NOT_PEOPLE})\b)")
EPISODE_COUNT = re.compile(rf"(?P<count>{INTEGER})(?= episodes)")
PERCENTAGE = re.compile(r"(\d+)%(?= of (?:the )?(?:episodes|people|rows|predictions))")


def headline(caution: str) -> str:
    return HEADLINES.get(caution) or caution.replace("_", " ").capitalize() + "."


def caution_blocks(cautions: list[Row], disclosure: Disclosure | None = None) -> list[Text]:
    """Without `disclosure`, counts stay as they are, which suits only a page that names people."""
    by_kind = grouped(cautions, "caution")
    order = [*(kind for kind in HEADLINES if kind in by_kind), *(kind for kind in by_kind if kind not in HEADLINES)]
    details = {kind: dict.fromkeys(format_detail(row, disclosure) for row in by_kind[kind]) for kind in order}
    return [Text(" ".join(details[kind]), headline(kind), "caution") for kind in order]


def format_detail(caution: Row, disclosure: Disclosure | None) -> str:
    if caution.caution in REPLACED_DETAILS:
        return REPLACED_DETAILS[caution.caution]
    if disclosure is None or caution.caution in WITHOUT_COUNTS:
        return str(caution.detail)

    def mask_count(match: re.Match[str]) -> str:
        """Any count but a cohort's size becomes a range, since its sentence does not say which totals it is in."""
        if not match["count"] or not (count := int(match["count"].replace(",", ""))):
            return match[0]
        if caution.caution != "small_sample":
            return format_count_range(count, disclosure.seed)
        dataset = next(study.dataset for study in disclosure.studies if study.name == caution.study)
        return disclosure.format_count(disclosure.declare_size(dataset, count))

    pattern = EPISODE_COUNT if caution.caution == "small_sample" else COUNT
    return PERCENTAGE.sub(_mask_percentage, pattern.sub(mask_count, caution.detail))


def _mask_percentage(match: re.Match[str]) -> str:
    return "over half" if int(match[1]) >= 50 else "under half"
