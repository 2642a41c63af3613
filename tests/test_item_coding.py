"""Item ranges, answer words, missing codes, and the checks on how a file codes its items."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from caseness import UserError
from caseness.errors import redact_cell_values
from caseness.workspace.settings import Settings
from reading import read_files

CESD_REVERSED = [3, 7, 11, 15]  # column indexes
LAYOUTS = pytest.mark.parametrize("layout", ["wide", "long"])


@pytest.fixture
def read(tmp_path):
    return partial(read_files, tmp_path, "assessments")


def format_forms(name, answers, layout="wide", totals=None):
    table = pd.DataFrame(answers).rename(columns=lambda index: f"{name}_{index + 1}")
    table = table.assign(**({} if totals is None else {name: totals}), person_id=range(len(table)), day=0)
    if layout == "long":
        table = table.melt(["person_id", "day"], var_name="item", value_name="score").assign(instrument=name)
        table["item"] = table["item"].replace(name, "total")
    return table.to_csv(index=False)


def draw_answers(people, items, shares):
    return np.random.default_rng(0).choice(len(shares), (people, items), p=shares)


def draw_keyed_cesd():
    rng = np.random.default_rng(0)
    return rng.binomial(3, rng.uniform(0.1, 0.9, (20, 1)), (20, 20))


def reverse_cesd(answers):
    mirrored = answers.copy()
    mirrored[:, CESD_REVERSED] = 3 - answers[:, CESD_REVERSED]
    return mirrored


def sum_answers(read, content, **source):
    [(total,)] = read(content, "sum(coalesce(list_sum(answers), answer))", **source)
    return total


@LAYOUTS
def test_hamd_items_have_their_own_ranges(read, layout):
    answers = [[1, 1, 0, 1, 0, 0, 1, 0, 0, 1, 1, 0, 0, 0, 0, 3, 0], [4, 0, 0, 3, *[0] * 12, 4]]
    content = format_forms("hamd17", answers, layout)
    assert sum_answers(read, content) == 6 + 4
    assert read(content, "value, problem", "problem IS NOT NULL") == [(n, "not an answer from 0 to 2") for n in "34"]


def test_overriding_an_item_range_drops_the_built_in_item_maxima():
    def build_instrument(name, **fields):
        return Settings.model_validate({"datasets": {"d": {"episodes": "x"}}, "instruments": {name: fields}}).instruments[name]  # fmt: skip

    assert sum(build_instrument("hamd17", caseness=9, item_max=4).item_maxima) == 52
    shifted = build_instrument("hamd17", item_min=1, item_max=5)
    assert (shifted.item_maxima, shifted.not_assessed_codes) == ([], {})
    assert build_instrument("qids_sr", items=9).self_harm_item is None
    with pytest.raises(ValueError, match="one value for each"):
        build_instrument("gad7", item_maxima=[3, 2])


@LAYOUTS
def test_mild_sample_coded_from_one_raises(read, layout):
    answers = draw_answers(12, 9, [0.55, 0.35, 0.1])
    content = format_forms("phq9", answers + 1, layout)
    with pytest.raises(UserError, match=r"none is 0.*`item_offset: 1`.*`item_offset: 0`"):
        read(content, "*")
    assert sum_answers(read, content, item_offset=1) == answers.sum()
    assert sum_answers(read, content, item_offset=0) == (answers + 1).sum()


def test_small_files_coded_from_one_raise_together(read):
    header, *rows = format_forms("phq9", draw_answers(12, 9, [0.55, 0.35, 0.1]) + 1).splitlines(keepends=True)
    with pytest.raises(UserError, match=r"other files of its source.*item_offset: 1"):
        read({f"{n}.csv": header + "".join(rows[n::2]) for n in range(2)}, "*")


@pytest.mark.parametrize(("people", "shares"), [(5, [0, 0.7, 0.3]), (200, [0, 0.2, 0.4, 0.4]), (200, [0, 0, 0.5, 0.5])])
def test_small_or_severe_sample_without_zeros_is_read(read, people, shares):
    answers = draw_answers(people, 9, shares)
    assert sum_answers(read, format_forms("phq9", answers)) == answers.sum()


def test_real_samples_are_read_and_raise_once_shifted(read, shared):
    answers = pd.read_csv(shared / "data/nhanes/DPQ_J.csv").filter(regex="DPQ0[1-9]0").dropna().round().astype(int)
    answers = answers[(answers <= 3).all(axis=1)].to_numpy()
    for sample in (answers[:15], answers[answers.min(axis=1) > 0], answers[answers.sum(axis=1) >= 22]):
        assert sum_answers(read, format_forms("phq9", sample)) == sample.sum()
    with pytest.raises(UserError, match="item_offset: 1"):
        read(format_forms("phq9", answers[answers.max(axis=1) < 3][:15] + 1), "*")


@pytest.mark.parametrize(("layout", "has_totals"), [("wide", False), ("long", True)])
def test_items_already_reversed(read, layout, has_totals):
    keyed = draw_keyed_cesd()
    asked, totals = reverse_cesd(keyed), keyed.sum(axis=1) if has_totals else None
    stored_keyed, stored_asked = (format_forms("cesd", answers, layout, totals) for answers in (keyed, asked))
    with pytest.raises(UserError, match=r"items 4, 8, 12, 16 are already reversed.*`already_reversed: true`"):
        read(stored_keyed, "*")
    with pytest.raises(UserError, match="remove `already_reversed`"):
        read(stored_asked, "*", already_reversed=True)
    select = "person_id, item, answer, answers"
    assert read(stored_keyed, select, already_reversed=True) == read(stored_asked, select)


def test_declared_raw_items_skip_the_correlation_check(read):
    keyed = draw_keyed_cesd()
    assert sum_answers(read, format_forms("cesd", keyed), already_reversed=False) == keyed.sum()


def test_totals_that_mostly_disagree_raise(read):
    answers = draw_answers(30, 7, [0.25] * 4)
    totals = answers.sum(axis=1)
    assert sum_answers(read, format_forms("gad7", answers, totals=totals + (np.arange(30) < 6))) == answers.sum()
    with redact_cell_values(True), pytest.raises(UserError, match=r"30 of 30 gad7 totals disagree.*such as \[value\]"):
        read(format_forms("gad7", answers, totals=totals + 2), "*")
    with pytest.raises(UserError, match=r"each item is 1 lower.*item_offset: 1"):
        read(format_forms("gad7", [[1] * 7, [2] * 7], totals=[0, 7]), "*")


def test_other_printings_of_answer_words(read):
    words = ["Not at all sure", "0 - Not at all", "Several days (1)", "2=More than half of the days", "Over half the days", "Nearly  everyday", "More days than not"]  # fmt: skip
    assert read(format_forms("gad7", [words]), "answers", "TRUE") == [([0, 0, 1, 2, 2, 3, 2],)]
    words = ["Rarely or none of the time (less than 1 day)", "Most or all of the time (5-7 days)"] * 10
    assert read(format_forms("cesd", [words]), "answers", "TRUE", already_reversed=True) == [([0, 3] * 10,)]


@LAYOUTS
def test_missing_code_is_an_answer_on_a_longer_scale(read, layout):
    sheehan, gad7 = (
        format_forms("sheehan", [[9, 7, 99]], layout),
        format_forms("gad7", [[9, 7, 99, 1, 0, 0, 0]], layout),
    )
    assert sum_answers(read, {"a.csv": sheehan, "b.csv": gad7}, missing=[7, 9, 99]) == 16 + 1
    assert sum_answers(read, sheehan, missing=[9, 99]) == 7


def test_total_is_a_missing_code_where_all_items_hold_it(read):
    content = format_forms("gad7", [[9] * 7, [9] * 7, [None] * 7], totals=[9, 12, 9]).replace(".0", "")
    assert read(content, "row, supplied_total", "TRUE", missing=[9]) == [(2, 12), (3, 9)]
