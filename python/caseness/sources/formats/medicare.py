"""Codes that CMS's files share. One that is not listed stays as it is."""

RACES = {
    "0": None,
    "1": "white",
    "2": "black",
    "3": "other",
    "4": "asian",
    "5": "hispanic",
    "6": "north american native",
}
SEXES = {"0": None, "1": "male", "2": "female"}
AGE_BANDS = {"0": None, "1": "under 65", "2": "65-69", "3": "70-74", "4": "75-79", "5": "80-84", "6": "85 and over"}


def decoded(column: str, meanings: dict[str, str | None]) -> str:
    branches = " ".join(f"WHEN '{code}' THEN {f'{text!r}' if text else 'NULL'}" for code, text in meanings.items())
    # A column with gaps may have been saved as floats.
    return f"CASE {column} {branches} ELSE CASE replace({column}, '.0', '') {branches} ELSE {column} END END"


def ssa_county(state: str, county: str) -> str:
    """A spreadsheet drops the leading zeros of each part."""
    return f"""CASE WHEN strlen({state}) < 2 OR strlen({county}) < 3
        THEN lpad({state}, 2, '0') || lpad({county}, 3, '0') ELSE {state} || {county} END"""
