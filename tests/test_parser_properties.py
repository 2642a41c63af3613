"""Seeded random dates, numbers and ids: Python writes them, and the SQL parsers must read the same values back."""

import math
import random
from datetime import datetime, timedelta

import pyarrow as pa
import pytest

from caseness.database import connect
from caseness.sources.dates import timestamp
from caseness.sources.fields import clean_id
from caseness.sources.numbers import number
from caseness.sources.raw import trimmed

CASE_COUNT = 2_000
DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%-d %b %Y", "%d-%b-%Y", "%B %-d, %Y", "%d%b%Y"]
TIME_FORMATS = ["", " %H:%M", "T%H:%M:%S", " %H:%M:%S+05:30", " %-I:%M %p", "T%H:%M:%SZ"]


def evaluate_sql(expression, texts):
    with connect() as connection:
        connection.register("cells", pa.table({"text": texts}))
        return [value for (value,) in connection.execute(f"SELECT {expression} FROM cells").fetchall()]


@pytest.mark.parametrize("is_day_first", [True, False])
def test_dates_round_trip(is_day_first):
    rng = random.Random(is_day_first)
    numeric_formats = ["%d/%m/%Y", "%-d.%-m.%Y"] if is_day_first else ["%m/%d/%Y", "%-m-%-d-%Y"]
    expected, texts = [], []
    for _ in range(CASE_COUNT):
        time_format = rng.choice(TIME_FORMATS)
        minutes = rng.randrange(1440) if time_format else 0
        expected.append(datetime(1901, 1, 1) + timedelta(days=rng.randrange(127_000), minutes=minutes))
        date_formats = [*DATE_FORMATS, *numeric_formats, "%Y%m%d"]
        texts.append(expected[-1].strftime(rng.choice(date_formats) + time_format))
    assert evaluate_sql(timestamp("text", is_day_first, None), texts) == expected


def test_impossible_dates_are_null():
    rng = random.Random(0)
    expected, texts = [], []
    for _ in range(CASE_COUNT):
        year, month, day = rng.randint(1901, 2249), rng.randint(0, 13), rng.choice([0, 1, 28, 29, 30, 31, 32])
        texts.append(rng.choice(["{0}-{1:02}-{2:02}", "{0}{1:02}{2:02}", "{2}/{1}/{0}"]).format(year, month, day))
        try:
            expected.append(datetime(year, month, day))
        except ValueError:
            expected.append(None)
    assert evaluate_sql(timestamp("text", True, None), texts) == expected


@pytest.mark.parametrize("decimal_mark", ".,")
def test_numbers_round_trip(decimal_mark):
    rng = random.Random(decimal_mark)
    expected, texts = [], []
    for _ in range(CASE_COUNT):
        text = f"{rng.uniform(-1, 1) * 10 ** rng.randint(0, 9):,.{rng.randint(0, 4)}f}"
        expected.append(float(text.replace(",", "")))
        group_mark = rng.choice(["", " ", "\u00a0", "\u202f", "," if decimal_mark == "." else "."])
        texts.append(text.translate(str.maketrans({",": group_mark, ".": decimal_mark, "-": rng.choice("-\u2212")})))
    assert evaluate_sql(number("text", has_decimal_comma=decimal_mark == ","), texts) == expected


def test_random_text_is_null_or_the_number_that_python_reads():
    rng = random.Random(0)
    texts = ["".join(rng.choices("0123456789.+-e_xinfa", k=rng.randint(1, 6))) for _ in range(5 * CASE_COUNT)]
    parsed = {
        text: value for text, value in zip(texts, evaluate_sql(number("text"), texts), strict=True) if value is not None
    }
    assert len(parsed) > 500
    assert all(math.isfinite(value) and "_" not in text and value == float(text) for text, value in parsed.items())


def test_ids_survive_spreadsheets_and_stay_distinct():
    rng = random.Random(0)
    digit_ids = [str(rng.randrange(10 ** rng.randint(1, 20))).zfill(rng.randint(1, 8)) for _ in range(CASE_COUNT)]
    other_ids = ["A" + "".join(rng.choices("aAeE019-_.'é", k=rng.randint(0, 8))) for _ in range(CASE_COUNT)]
    texts = [rng.choice(["{}", "{}.0", '="{}"', "'{}", " {}\t", "\u00a0{}"]).format(text) for text in digit_ids]
    texts += [rng.choice(["{}", '="{}"', " {} "]).format(text) for text in other_ids]
    assert evaluate_sql(clean_id(trimmed("text")), texts) == digit_ids + other_ids
