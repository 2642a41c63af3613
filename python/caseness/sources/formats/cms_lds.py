"""CMS's Limited Data Set: inpatient and skilled nursing claims in versions J and K, and both enrolment files."""

import re
from dataclasses import replace
from functools import cache

from caseness.errors import UserError
from caseness.quoting import literal
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.formats.base import Layout, columns_found, expressions
from caseness.sources.formats.medicare import AGE_BANDS, RACES, SEXES, decoded, ssa_county
from caseness.sources.names import squashed
from caseness.sources.raw import REORDERED, RawTable
from caseness.workspace.datasets import Column
from caseness.workspace.seeds import seed

MONTHS = range(1, 13)
# Columns that are read as one.
GROUPS = {
    "claims": {"codes": ["PRNCPAL_DGNS_CD", *(f"ICD_DGNS_CD{n}" for n in range(1, 26))]},
    "enrollment": {
        "entitlement": [f"BUYIN{month}" for month in MONTHS],
        "plan": [f"HMOIND{month}" for month in MONTHS],
    },
}
REQUIRED = {
    "claims": ["DSYSRTKY", "THRU_DT"],
    "enrollment": ["DSYSRTKY", "RFRNC_YR", *GROUPS["enrollment"]["entitlement"], *GROUPS["enrollment"]["plan"]],
}
# The seed's layouts, by input, with the setting of their claims.
SETTINGS: dict[str, dict[str, str | None]] = {
    "claims": {
        "j_inpatient": "inpatient",
        "j_skilled_nursing": "skilled_nursing",
        "k_inpatient": "inpatient",
        "k_skilled_nursing": "skilled_nursing",
    },
    "enrollment": {"denominator": None, "mbsf": None},
}


@cache
def headers() -> dict[str, list[str]]:
    """Each layout's short names by position, empty where a column is not needed."""
    found: dict[str, list[str]] = {}
    for row in seed("lds_layouts"):
        header = found.setdefault(row["layout"], [""] * int(row["width"]))
        for index in range(int(row["repeats"])):
            header[int(row["position"]) - 1 + index * int(row["step"])] = row["short_name"].format(index + 1)
    return found


@cache
def _short_names(input_name: str) -> dict[str, str]:
    return {
        _spelling(row[kind].format(index + 1)): row["short_name"].format(index + 1)
        for row in seed("lds_layouts")
        if row["layout"] in SETTINGS[input_name]
        for index in range(int(row["repeats"]))
        for kind in ("short_name", "long_name")
    }


def _spelling(name: str) -> str:
    """One enrolment file has BUYIN01 where the other has BUYIN1."""
    return re.sub(r"0(\d)$", r"\1", squashed(name))


def layout(opening: Opening, input_name: str) -> Layout:
    from caseness.sources.containers.cutting import narrowed  # numba is slow to load

    by_width = {len(headers()[name]): name for name in SETTINGS[input_name]}
    short_names = _short_names(input_name)
    raw = open_file(
        replace(
            opening,
            expected=frozenset(short_names),
            headers_by_width={width: headers()[name] for width, name in by_width.items()},
        )
    )
    cells = {
        short_names[_spelling(n)]: c for n, c in zip(raw.names, raw.cells, strict=True) if _spelling(n) in short_names
    }
    if absent := [name for name in REQUIRED[input_name] if name not in cells]:
        raise UserError(
            f"{opening.file} has no `{absent[0]}` column, so it is not a Limited Data Set file of {input_name}. "
            "Check the source's `files`."
        )
    in_settings = {squashed(name) for name in opening.expected}
    others = {n: c for n, c in zip(raw.names, raw.cells, strict=True) if n.strip().upper() not in cells}
    asked = {name: cell for name, cell in others.items() if squashed(name) in in_settings}
    setting = SETTINGS[input_name].get(by_width.get(len(raw.names), ""))
    members = {group: [name for name in names if name in cells] for group, names in GROUPS[input_name].items()}
    groups = {group: [cells[name] for name in names] for group, names in members.items() if names}
    grouped = {name for names in GROUPS[input_name].values() for name in names if squashed(name) not in in_settings}
    cells = {name: cell for name, cell in cells.items() if name not in grouped} | asked
    parts = [*([cell] for cell in cells.values()), *groups.values()]
    relation, values = narrowed(opening, raw, parts, keeps_places=input_name == "enrollment")
    names, cells = [*cells, *[""] * len(groups)], dict(zip([*cells, *groups], values, strict=True))
    is_data = _is_not_header({name: cell for name, cell in cells.items() if name not in asked}, members, input_name)
    raw = replace(raw, relation=relation, names=names, cells=values, is_data=is_data)
    return _claims(raw, cells, setting) if input_name == "claims" else _enrollment(raw, cells)


def _is_not_header(cells: dict[str, str], members: dict[str, list[str]], input_name: str) -> str:
    """A header may come again, with short or long names, but not in another order. No id starts with a letter."""

    def pattern(name: str) -> str:
        spellings = "|".join(spelling for spelling, short in _short_names(input_name).items() if short == name)
        return "(?:" + re.sub(r"(\d)\b", r"0?\1", spellings) + ")"

    row = f"regexp_replace(lower(concat({', '.join(cells.values())})), '[^a-z0-9]', '', 'g')"
    in_order = "".join(pattern(name) for cell in cells for name in members.get(cell, [cell]))
    return f"""CASE WHEN ({cells["DSYSRTKY"]} >= 'A') IS NOT TRUE THEN TRUE
        WHEN regexp_full_match({row}, '{in_order}') THEN FALSE
        WHEN regexp_matches({row}, '{"|".join(map(pattern, REQUIRED[input_name][:2]))}')
        THEN error({literal(REORDERED)}) ELSE TRUE END"""


def _decodings(cells: dict[str, str], **codes: tuple[str, dict[str, str | None]]) -> dict[str, Column]:
    rules = expressions(**{ours: decoded(*code) for ours, code in codes.items() if code[0] in cells})
    if {"STATE_CD", "CNTY_CD"} <= cells.keys():
        rules |= expressions(county_ssa=ssa_county("STATE_CD", "CNTY_CD"))
    return rules


def _claims(raw: RawTable, cells: dict[str, str], setting: str | None) -> Layout:
    rules = columns_found(cells, person_id="DSYSRTKY", date="THRU_DT", claim_id="CLAIMNO", utilization_days="UTIL_DAY")
    rules |= _decodings(cells, age_band=("DOB_DT", AGE_BANDS), sex=("GNDR_CD", SEXES), race=("RACE_CD", RACES))
    if "codes" in cells:
        # Not trimmed: the claims reader tidies the whole list at once.
        raw = replace(raw, derived={"all_codes": cells["codes"]})
        rules |= expressions(diagnosis="all_codes")
    if flags := [name for name in ("PRNCPAL_DGNS_VRSN_CD", "ICD_DGNS_VRSN_CD1") if name in cells]:
        rules |= expressions(icd_version=f"coalesce({', '.join(flags)}, '9')")
    if setting:
        rules["setting"] = Column(value=setting)
    elif "CLM_TYPE" in cells:
        kinds = {"20": "skilled_nursing", "30": "skilled_nursing", "60": "inpatient", "61": "inpatient"}
        rules |= expressions(setting=decoded("CLM_TYPE", {**kinds}))
    return Layout(raw, rules)


def _enrollment(raw: RawTable, cells: dict[str, str]) -> Layout:
    def months_with(flags: str, codes: str, usual_other: str) -> str:
        """A bit for each month. Most people have one code all year."""
        all_year = {code: literal("\x1f".join(code * 12)) for code in codes + usual_other}
        quick = " ".join(f"WHEN {text} THEN {4095 * (code in codes)}" for code, text in all_year.items())
        is_listed = f"upper(trim(flag)) IN {(*codes, *(f'{code}.0' for code in codes))}"
        bits = f"lambda flag, month: CASE WHEN {is_listed} THEN 1 << (least(month, 12) - 1) ELSE 0 END"
        return f"CASE {flags} {quick} ELSE list_bit_or(list_transform(string_split({flags}, chr(31)), {bits}))::INT END"

    # Observable: entitled to Parts A and B, and not in a plan that keeps its own claims.
    months = f"coalesce({months_with(cells['entitlement'], '3C', '0')} & {months_with(cells['plan'], '04', 'C')}, 0)"
    rules = columns_found(cells, person_id="DSYSRTKY", year="RFRNC_YR", age="AGE", death_date="DEATH_DT")
    rules |= _decodings(cells, sex=("SEX", SEXES), race=("RACE", RACES)) | expressions(months="observable_months")
    if counties := [name for name in cells if name.startswith("STATE_CNTY_FIPS_CD")]:
        rules |= expressions(county_fips=f"coalesce({', '.join(counties)})")
    return Layout(replace(raw, derived={"observable_months": months}), rules)
