"""A self-harm answer above the lowest survives every reason for not scoring its form."""

import json
from datetime import date
from functools import partial

import pytest

from caseness.workspace.datasets import Source
from caseness.workspace.settings import Settings
from helpers import write
from reading import read_files, read_sources

APRIL_3 = date(2024, 4, 3)
IS_UNSCORED_FLAG = "problem IS NOT NULL AND answer IS NOT NULL"
PHQ9_ITEMS = ",".join(f"phq9_{item}" for item in range(1, 10))


@pytest.fixture
def read(tmp_path):
    return partial(read_files, tmp_path, "assessments")


@pytest.mark.parametrize(
    ("header", "answer"), [(PHQ9_ITEMS, "0," * 8 + "{}"), ("phq9_9", "{}"), ("instrument,item,score", "phq9,9,{}")]
)
def test_rows_without_usable_id_or_date_keep_self_harm_answer(read, header, answer):
    rows = [("a,e,2024-02-30", 1), ("b,,", 2), (",,2024-04-03 18:00", 3), ("c,1.2E+11,2024-04-03", 1), ("d,,", 0)]
    rows += [("Total,,2024-04-03", 3), *[("e,,2024-04-03", 3)] * 120]
    content = f"person_id,episode_id,date,{header}\n" + "".join(f"{key},{answer.format(n)}\n" for key, n in rows)
    select = "row, person_id, episode_id, date, time_of_day, instrument, item, answer, column_name"
    assert read(content, select, "problem IS NOT NULL") == [
        (1, "a", "e", None, None, "phq9", 9, 1, "date"),
        (2, "b", None, None, None, "phq9", 9, 2, "date"),
        (3, None, None, APRIL_3, 0.75, "phq9", 9, 3, "person_id"),
        (4, "c", None, APRIL_3, None, "phq9", 9, 1, "episode_id"),
        (5, "d", None, None, None, None, None, None, "date"),
        (6, None, None, None, None, None, None, None, "person_id"),
    ]


@pytest.mark.parametrize(("header", "prefix"), [("phq9_9", ""), ("instrument,item,score", "phq9,9,")])
def test_several_answers_in_one_cell_give_the_highest(read, header, prefix):
    cells = {
        "1,2": 2,
        "3,1": 3,
        "1.5": 2,
        "0.5": 1,
        "0-1": 1,
        "Not at all, Several days": 1,
        "LA6568-5 and LA6571-9": 3,
    }
    cells |= {"0/0": 0, "7": None, "-9": None, "3.5": None, "refused": None}
    rows = [f'{person},0,{prefix}"{cell}"\n' for person, cell in enumerate(cells)]
    content = f"person_id,day,{header}\n" + "".join(rows) + f"other,0,{prefix}0\n" * 300
    flags = dict(read(content, "value, answer", IS_UNSCORED_FLAG))
    assert flags == {cell: answer for cell, answer in cells.items() if answer}
    on_forms = read(content, "row, self_harm_answer", "self_harm_answer > 0 AND problem IS NULL")
    assert on_forms == [(row, answer) for row, answer in enumerate(cells.values(), 1) if answer]


def test_each_instrument_on_a_row_keeps_its_answer_once(read):
    content = 'person_id,day,phq9_9,bdi_9,qids_sr_12,ids_c_18,madrs_10\na,never,2,3,"2,3",1,1\nb,0,2,3,7,1,1\n'
    assert read(content, "row, instrument, item, answer", IS_UNSCORED_FLAG) == [
        (1, "bdi", 9, 3), (1, "ids_c", 18, 1), (1, "madrs", 10, 1), (1, "phq9", 9, 2), (1, "qids_sr", 12, 3),
    ]  # fmt: skip
    issues = read(content, "row, column_name, value, problem", "problem IS NOT NULL")
    assert len(issues) == len(set(issues))


def test_reverse_keyed_self_harm_item_is_keyed(tmp_path):
    hope = {"min": 0, "max": 6, "items": 2, "item_min": 0, "item_max": 3, "reversed": [2], "self_harm_item": 2}
    instruments = Settings.model_validate({"datasets": {"d": {"episodes": "x"}}, "instruments": {"hope": hope}}).instruments  # fmt: skip
    write(tmp_path, {"a.csv": 'person_id,day,hope_2\na,0,3\nb,0,0\nc,,1\nd,0,"2,3"\n'})
    found = read_sources(tmp_path, "assessments", [Source(files="a.csv")], "person_id, answer, self_harm_answer", "TRUE", instruments=instruments)  # fmt: skip
    assert found == [("a", None, 0), ("b", None, 3), ("c", 2, 2), ("d", 1, 1), ("d", None, 1)]


def test_self_harm_code_is_read_under_any_form_name(read):
    content = "person_id,day,instrument,item,score\na,0,PHQ-A,44260-8,2\nb,0,phq8,44260-8,1\nc,0,qids_sr,12,3\n"
    assert read(content, "instrument, item, self_harm_answer") == [("phq9", 9, 1), ("phq9", 9, 2), ("qids_sr", 12, 3)]


@pytest.mark.parametrize("query", [None, "SELECT person_id, date, instrument, score FROM a"])
def test_fhir_drafts_are_not_scored_and_keep_self_harm_answer(read, query):
    def build_response(status, **elements):
        items = [{"linkId": code, "answer": [{"valueInteger": 2}]} for code in ("44250-9", "44255-8", "44260-8")]
        subject = {"reference": f"Patient/{status}"}
        return {
            "resourceType": "QuestionnaireResponse",
            "status": status,
            "subject": subject,
            "item": items,
            **elements,
        }

    dated = [build_response(status, authored="2024-04-03") for status in ("in-progress", "stopped", "entered-in-error")]
    files = {"a.json": json.dumps([*dated, build_response("in-progress"), build_response("stopped")])}
    source = {"format": "fhir", "files": {"a": "a.json"} if query else "a.json", "query": query}
    assert read(files, "*", **source) == []
    assert read(files, "person_id, date, instrument, item, answer, column_name", IS_UNSCORED_FLAG, **source) == [
        (status, day, "phq9", 9, 2, "phq9_9") for status in ("in-progress", "stopped") for day in (APRIL_3, None)
    ]


def test_log_of_positive_self_harm_answers_is_not_taken_as_coded_from_one(read):
    content = "person_id,date,phq9_9\n" + "".join(f"p{n},2024-04-03,{1 + (n % 5 == 0)}\n" for n in range(60))
    assert read(content, "count(*), min(self_harm_answer)") == [(60, 1)]
