"""CMS's synthetic Medicare files, DE-SynPUF."""

import re
from dataclasses import replace

from caseness.errors import UserError
from caseness.quoting import identifier
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.dates import timestamp
from caseness.sources.formats.base import Layout, columns, expressions
from caseness.sources.formats.medicare import RACES, SEXES, decoded, ssa_county
from caseness.sources.names import same_names
from caseness.sources.raw import RawTable
from caseness.workspace.datasets import Column

SIGNS = {"claims": "CLM_THRU_DT", "enrollment": "BENE_HI_CVRAGE_TOT_MONS"}


def layout(opening: Opening, input_name: str) -> Layout:
    raw = open_file(replace(opening, expected=frozenset({"DESYNPUF_ID", SIGNS[input_name]})))
    if not same_names(SIGNS[input_name], raw.header):
        raise UserError(
            f"{opening.file} has no `{SIGNS[input_name]}` column, so it is not a DE-SynPUF file of {input_name}. "
            "Check the source's `files`."
        )
    return _claims(raw) if input_name == "claims" else _enrollment(raw, opening.path.name)


def _claims(raw: RawTable) -> Layout:
    codes = [identifier(name) for n in range(1, 11) for name in same_names(f"ICD9_DGNS_CD_{n}", raw.header)]
    rules = columns(person_id="DESYNPUF_ID", date="CLM_THRU_DT", claim_id="CLM_ID") | {"icd_version": Column(value="9")}
    if codes:
        rules |= expressions(diagnosis=f"concat_ws(' ', {', '.join(codes)})")
    if same_names("CLM_UTLZTN_DAY_CNT", raw.header):  # the outpatient and carrier files have no stays
        rules |= columns(utilization_days="CLM_UTLZTN_DAY_CNT") | {"setting": Column(value="inpatient")}
    segment = same_names("SEGMENT", raw.header)
    return Layout(raw, rules, where=f"{identifier(segment[0])} IS DISTINCT FROM '2'" if segment else None)


def _enrollment(raw: RawTable, name: str) -> Layout:
    def own(column: str) -> str:
        return identifier([*same_names(column, raw.header), column][0])

    part_a, part_b, managed = (f"TRY_CAST({own(f'BENE_{k}_CVRAGE_TOT_MONS')} AS INTEGER)" for k in ("HI", "SMI", "HMO"))
    rules = columns(person_id="DESYNPUF_ID", birth_date="BENE_BIRTH_DT", death_date="BENE_DEATH_DT")
    # A count does not say which months were covered, so a year is observable whole or not at all.
    alive = f"coalesce(month({timestamp(own('BENE_DEATH_DT'), False, None)}), 12)"
    rules |= expressions(
        months=f"CASE WHEN least({part_a}, {part_b}) >= {alive} AND {managed} = 0 THEN (1 << {alive}) - 1 ELSE 0 END",
        sex=decoded(own("BENE_SEX_IDENT_CD"), SEXES),
        race=decoded(own("BENE_RACE_CD"), RACES),
        county_ssa=ssa_county(own("SP_STATE_CODE"), own("BENE_COUNTY_CD")),
    )
    if len(years := set(re.findall(r"(?<!\d)20\d\d(?!\d)", name))) == 1:
        rules["year"] = Column(value=years.pop())
    return Layout(raw, rules)
