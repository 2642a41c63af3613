"""Untidy claims, and the cohort that they should give, worked out one person and one day at a time."""

import csv
import random
from datetime import date, timedelta

from helpers import ROOT

START, END = date(2013, 1, 1), date(2018, 12, 31)
WASHOUT, LANDMARK, HORIZON = 180, 200, 500
DEPRESSION = {9: ["311", "29620", "3004"], 10: ["F329", "F32A", "F341"]}
ALZHEIMERS = {9: ["3310"], 10: ["G309", "G300"]}
OTHER_DEMENTIA = {9: ["29040"], 10: ["F0390"]}
OTHERS = {
    9: ["0311", "E8788", "4280", "25000", "25040", "1970", "1629", "5712", "5722", "4011", "40391", "V4500", "29650"],
    10: ["F3281", "I219", "E119", "E112", "C780", "C349", "K703", "K721", "I10", "I120", "F315", "I426", "Z0000"],
}
with (ROOT / "seeds/comorbidities.csv").open() as file:
    CATEGORIES = list(csv.DictReader(file))


def after(day, days):
    return day + timedelta(days)


def generate(people, seed):
    """Days are often drawn from around a rule's boundary."""
    draw, claims, spans = random.Random(seed), [], []
    for number in range(people):
        person, anchor = f"p{number}", after(START, draw.randrange(1900))
        marks = [0, -WASHOUT, LANDMARK, LANDMARK + 365, LANDMARK + HORIZON, -365]

        def some_day(anchor=anchor, marks=marks):
            near = draw.choice(marks) + draw.choice([-1, 0, 1])
            return min(after(anchor, near if draw.random() < 0.4 else draw.randrange(-400, 1100)), END)

        death = max(some_day(), after(anchor, 30)) if draw.random() < 0.15 else None
        cut = some_day()
        first = some_day() if draw.random() < 0.2 else date(2011, 1, 1)
        pieces = [
            (first, cut),
            (after(cut, draw.choice([1, 1, 1, 1, -20, 2, 90])), draw.choice([END, END, None, some_day()])),
        ]
        birth = date(draw.randrange(1925, 1953), draw.randrange(1, 13), draw.randrange(1, 29))
        for start, end in pieces:
            if end is None or start <= end:
                spans.append(
                    {
                        "person_id": person,
                        "start_date": start,
                        "end_date": end,
                        "birth_date": birth,
                        "sex": "FM"[number % 2],
                        "death_date": death,
                    }
                )
        kinds = [(DEPRESSION, anchor)] * (draw.random() < 0.9) + [
            (OTHERS, some_day()) for _ in range(draw.randrange(5))
        ]
        kinds += [(DEPRESSION, max(anchor, some_day())) for _ in range(draw.randrange(3))]
        kinds += [
            (kind, some_day()) for kind, chance in ((ALZHEIMERS, 0.5), (OTHER_DEMENTIA, 0.05)) if draw.random() < chance
        ]
        for claim, (kind, day) in enumerate(kinds):
            stated = draw.choice([None, None, 9, 10])
            version = stated or (9 if day < date(2015, 10, 1) else 10)
            codes = [
                draw.choice(kind[version]),
                *draw.sample(OTHERS[version] + OTHERS[19 - version][:2], draw.randrange(3)),
            ]
            draw.shuffle(codes)
            line = {
                "person_id": person,
                "date": day,
                "claim_id": claim,
                "icd_version": stated,
                "utilization_days": draw.randrange(9),
            }
            claims += [{**line, "diagnosis": code} for code in codes] * draw.choice([1, 1, 2])
    claims.append(
        {
            "person_id": "last",
            "date": END,
            "claim_id": 1,
            "icd_version": 10,
            "utilization_days": 1,
            "diagnosis": "Z0000",
        }
    )
    draw.shuffle(claims)
    return claims, spans


def version_of(line):
    return line["icd_version"] or (9 if line["date"] < date(2015, 10, 1) else 10)


def dates_of(lines, *kinds):
    return sorted(line["date"] for line in lines if any(line["diagnosis"] in kind[version_of(line)] for kind in kinds))


def score(lines, scale):
    others = [line for line in lines if not dates_of([line], DEPRESSION)]
    found = {
        row["category"]: row
        for row in CATEGORIES
        for line in others
        if row["scale"] == scale and line["diagnosis"].startswith(tuple(row[f"icd{version_of(line)}_prefixes"].split()))
    }
    return sum(int(row["weight"]) for row in found.values() if row["outranked_by"] not in found)


def expected(lines, spans):
    """The exclusion reason; or the label, the predictors and the panel."""
    if not dates_of(lines, DEPRESSION):
        return "no_condition"
    index = dates_of(lines, DEPRESSION)[0]
    landmark, death = after(index, LANDMARK), spans and spans[0]["death_date"]

    def is_covered(day):
        return day <= min(death or END, END) and any(s["start_date"] <= day <= (s["end_date"] or END) for s in spans)

    if not all(is_covered(after(index, -n)) for n in range(WASHOUT + 1)):
        return "short_washout"
    if any(day <= landmark for day in dates_of(lines, ALZHEIMERS, OTHER_DEMENTIA)):
        return "diagnosed_by_landmark"
    if death == landmark or not all(is_covered(after(index, n)) for n in range(LANDMARK + 1)):
        return "not_observed_at_landmark"

    targets, days, ending = dates_of(lines, ALZHEIMERS), 0, None
    while not ending:
        days += 1
        day = after(landmark, days)
        if day == death and day <= END:
            ending = "target" if any(day <= target <= after(day, 31) for target in targets) else "death"
        elif not is_covered(day):
            ending = "left" if day <= END else "end_of_data"
        elif day in targets:
            ending = "target"
    statuses = {"target": (1, "observed"), "death": (0, "died")}
    label = (0, "observed") if days > HORIZON else statuses.get(ending, (None, "censored"))

    def between(first, last):
        return [line for line in lines if first <= line["date"] <= last]

    known, since = between(after(index, -WASHOUT), landmark), between(index, landmark)
    depressed = {line["claim_id"] for line in since if dates_of([line], DEPRESSION)}
    birth = spans[0]["birth_date"]
    predictors = (
        index.year - birth.year - ((index.month, index.day) < (birth.month, birth.day)),
        any(line["claim_id"] in depressed and not dates_of([line], DEPRESSION) for line in since),
        score(known, "charlson"),
        score(known, "elixhauser"),
        sum({line["claim_id"]: line["utilization_days"] for line in since}.values()),
        len(depressed),
        any(line["date"] > index for line in since),
    )

    def in_year(year):
        if year > 0:
            return between(after(landmark, 365 * year - 364), after(landmark, 365 * year))
        return between(after(index, 1), landmark) if year == 0 else between(after(index, -364), index)

    last_year = (days + 364) // 365
    panel = [
        (
            year,
            year == last_year and ending == "target",
            year == last_year and ending == "left",
            bool(dates_of(in_year(year - 1), DEPRESSION)),
            score(in_year(year - 2), "charlson"),
        )
        for year in range(1, last_year + 1)
        if after(landmark, 365 * year) <= END
    ]
    return label, predictors, panel
