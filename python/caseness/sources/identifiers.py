"""Recognises columns that identify a person directly, from the column's name and a sample of its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from caseness.quoting import literal
from caseness.sources.names import split_words

EMAIL_PATTERN = r"\w@[\w-]+\.[A-Za-z]"
# These patterns are valid in both Python and DuckDB. A match anywhere in a cell identifies someone.
CONTACT_PATTERNS = {
    "email addresses": EMAIL_PATTERN,
    "national numbers": r"\b\d{3}[- ]\d{2}[- ]\d{4}\b|\b[A-Z]{2} ?\d{2} ?\d{2} ?\d{2} ?[A-D]\b",
    "telephone or national numbers": (
        r"\b\d{3}[ .-]\d{3}[ .-]\d{4}\b|\(\d{3,5}\) ?\d{3,4}[ .-]?\d{3,4}\b|\+\d{1,3}[ -]?\(?\d\)?( ?\d|-\d){7,}"
        r"|\b0[1-9]\d{1,3}[ -]\d{3,4}[ -]?\d{3,4}\b"
    ),
    "postcodes": r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-LN-Z][A-Z]\b",
}
CONTACT_PATTERN = "|".join(CONTACT_PATTERNS.values())
# These are less specific, so they must match the whole of most values.
WHOLE_VALUE_PATTERNS = {
    "IP addresses": r"(\d{1,3}\.){3}\d{1,3}|(?=.*(::|[a-f]))[\da-f]{0,4}(:[\da-f]{0,4}){2,7}",
    "postcodes": r"[a-z]{1,2}\d[a-z\d]? ?\d[a-ln-z][a-z]|[a-z]\d[a-z] ?\d[a-z]\d|\d{5}-\d{4}",
    "telephone numbers": r"0\d{9,12}|0\d([ .]\d\d){4}",
    "coordinates": r"\(?-?\d{1,2}\.\d{3,}, ?-?\d{1,3}\.\d{3,}\)?",
    "addresses": r".{0,30}\d+[a-z]?,? (\w+ ){1,3}(street|st|road|rd|avenue|ave|lane|drive|close|way|blvd|court)\b.*",
}
DATE_PATTERN = (
    r"(?i)(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d\d?[- ]?[a-z]{3,9}[- ,]*(\d\d){1,2}"
    r"|[a-z]{3,9} \d\d?,? \d{4})([T ]\d\d?:\d.*)?"
)
FLAG_PATTERN = r"(?i)-?\d|y|n|yes|no|t|f|true|false|(un)?checked|unknown"
PERSONAL_NAME_PATTERN = r"(?:[^\W\d_a-z][\w'\u2019.-]*,? +){1,3}(?:[a-z]{2,3} ){0,2}[^\W\d_a-z][\w'\u2019.-]*"

CLIENT = "patient|pat|pt|client|person|member|customer|beneficiary|bene|subscriber|service_?user|student|employee"
PERSON = (
    f"{CLIENT}|participant|subject|respondent|recipient|user|child|parent|mother|father|spouse|partner|relative|carer|"
    "caregiver|guardian|kin|nok|contact|gp|doctor|physician|clinician|therapist|counsell?or|practitioner|your"
)
NAME_PART = "first|last|middle|given|family|full|maiden|birth|preferred|legal|display|christian|nick|sur|fore"
NUMBER = "_?(number|num|nbr|no|nr|id|identifier|ref|reference)"
# Words that may follow an identifier's name without changing what it is.
QUALIFIER = rf"(_?\d+|{NUMBER}|_(home|work|mobile|cell|day|evening|primary|other|alt|full|line|text|txt|code|cd))*"
HAS_LETTERS = r"[^\W\d_]"
HAS_PHONE_DIGITS = r"^(?!\d{4}[-/]\d\d[-/]\d\d\b|\d\d?[-/]\d\d?[-/]\d{4}).*(\d\D{0,2}){7}"  # not a date
# With one of these words a name describes something else, as `years_at_address` and `cost_to_nhs` do.
RELATION_WORDS = "at|by|per|to|since|has|type|cost|consent"
# Each kind, the last words of the column's name, and a pattern that one of its values must contain.
NAME_RULES = (
    (
        "names",
        rf"({NAME_PART}|{PERSON})_?(s_)?(names?|nm|initials)|^[fl]_?name|^(names?|initials|first|last|given|nom)|"
        rf"^name_(of_)?({NAME_PART}|{PERSON})|pr[eé]nom|(vor|nach)name|(voor|achter)naam|^nombres?|apellidos?|"
        r"signature|next_of_kin|emergency_contact|known_as|^alias",
        HAS_LETTERS,
    ),
    (
        "national or record numbers",
        rf"nhs|ssn|nino|mrn|hicn|mbi|^(chi|bsn|cpr|sin|pps|ppsn|nric)|personnummer|aadhaa?r|passport|"
        rf"(nhs|chi|ni|social_?security|soc_sec|national(_?insurance|_?identity|_?health)?|medical_?record|med_rec|"
        rf"medicare|medicaid|health_?card|licen[cs]e|tax){NUMBER}|^social_?security|^medical_?record",
        r"^(?!\d{1,3}(\.\d+)?$).*(\d\D{0,2}){3}",  # not a score, as on the MBI
    ),
    ("survey identifiers", r"survey_identifier|external_?(data_?)?reference", r"\w"),
    ("contact details", r"e_?mail(_?addr(ess)?)?", "@"),
    ("contact details", r"[a-z]*phone|tel|telefon[eo]?|mobile|mob|cell|fax|whats_?app|sms|contact", HAS_PHONE_DIGITS),
    ("addresses", r"(home|street|postal|mailing)?(address|addr)(line)?|street(_name)?|adresse", HAS_LETTERS),
    ("IP addresses", r"ip(_?addr(ess)?)?|ipv[46]", r"\d\.\d+\.|:"),
    ("postcodes", r"post(al)?_?code|zip(_?code)?|zip_plus|eircode|plz|pcd|pcode", r"\d\w{3}|\w{2} ?\d[A-Za-z]{2}"),
    (
        "coordinates",
        r"latitude|longitude|lat|lon|lng|^long|gps|easting|northing|geo_?location|coordinates",
        r"\.|\d{5}",
    ),
    (
        "birth dates",
        r"date_?(of_?)?birth|birth_?(date|day|dt|dttm|date_?time)|dob|d_o_b|brthdtc?|bday|bdate|geburtsdatum|"
        r"geboortedatum|naissance|nacimiento",
        r"\d\D+\w+\D+\d|\d{5}",
    ),
)
RECORD_NUMBER_NAME = rf"({CLIENT}|hospital|chart|case|record|policy|account|insurance|pas|ehr|emr){NUMBER}"
FREE_TEXT_NAME = r"notes?|comments?|remarks?|free_?text|narrative"
# A group may have one member, and a clinical code may occur once. Neither identifies a person.
GROUP_OR_CODE_NAME = (
    r"household|hh|family|cluster|group|pair|site|clinic|practice|therapist|provider|[lm]soa|tract|snomed|icd|"
    r"diagnosis|concept|version"
)
TIME_NAME = r"[a-z]*date|dt|time|timestamp|ts|at|on|day|start|end|onset|since"
MIN_UNSHARED_SHARE = 0.9
SAMPLE_SIZE = 200
BIRTH_YEAR_PATTERN = r".*\b(19\d\d|200[0-5])\b.*"


@dataclass(frozen=True)
class ValueSample:
    examples: Sequence[str]  # distinct values
    is_numeric: bool
    unshared_count: int  # how many distinct values belong to one person only
    unshared_share: float  # the share of non-empty cells that hold such a value

    def is_mostly(self, pattern: str) -> bool:
        return 2 * sum(bool(re.fullmatch(pattern, value)) for value in self.examples) > len(self.examples)

    def is_unique(self, min_count: int) -> bool:
        """Return whether at least `min_count` people, and nearly all who have a value, have one of their own."""
        # Among many people, even full names repeat.
        min_share = 0.5 if self.unshared_count >= 200 else MIN_UNSHARED_SHARE
        return self.unshared_count >= min_count and self.unshared_share >= min_share


def classify_identifier(column_name: str, sample: ValueSample) -> str | None:
    """Return the kind of direct identifier that the column holds, as a plural noun, or None."""
    name = "_".join(split_words(column_name))
    return _classify_by_name(name, sample) or _classify_by_content(name, sample)


def is_identifying_key(column_name: str, sample: ValueSample) -> bool:
    """Return whether a column of ids holds national numbers or email addresses, rather than pseudonyms."""
    kind = _classify_by_name("_".join(split_words(column_name)), sample)
    return kind == "national or record numbers" or sample.is_mostly(f".*{EMAIL_PATTERN}.*")


def mask_contact_details(text: str) -> str:
    """Return SQL for `text`, with a placeholder in place of any value that contains a contact detail."""
    return f"CASE WHEN regexp_matches({text}, {literal(CONTACT_PATTERN)}) THEN '[identifier]' ELSE {text} END"


def _ends_with(name: str, pattern: str) -> bool:
    return bool(re.search(rf"(^|_)({pattern}){QUALIFIER}$", name))


def _has_word(name: str, pattern: str) -> bool:
    return bool(re.search(rf"(^|_)({pattern})\d*(_|$)", name))


def _classify_by_name(name: str, sample: ValueSample) -> str | None:
    """A name alone is not enough: `has_phone` holds flags, and `sessions_by_phone` holds counts."""
    values = [value for value in sample.examples if not re.fullmatch(FLAG_PATTERN, value)]
    # What follows `at` says when or where, as in `zip_at_intake`.
    subject = name.partition("_at_")[0]
    for kind, name_pattern, value_pattern in () if _has_word(subject, RELATION_WORDS) else NAME_RULES:
        if _ends_with(subject, name_pattern) and any(re.search(value_pattern, value) for value in values):
            return kind
    if _has_word(name, "birth|born|dob") and any(re.fullmatch(rf"{DATE_PATTERN}|\d{{8}}", value) for value in values):
        return "birth dates"
    if _ends_with(name, RECORD_NUMBER_NAME) and sample.is_unique(1) and sample.is_mostly(r"(?=.*\d).{4,}"):
        return "record numbers"
    if _ends_with(name, FREE_TEXT_NAME) and not sample.is_numeric and any(" " in value for value in values):
        return "free text" if sample.unshared_count else None
    return None


def _classify_by_content(name: str, sample: ValueSample) -> str | None:
    if not sample.is_numeric:
        for kind, pattern in CONTACT_PATTERNS.items():
            if any(re.search(pattern, value) for value in sample.examples):
                return kind
    if _has_word(name, GROUP_OR_CODE_NAME):
        return None
    for kind, pattern in WHOLE_VALUE_PATTERNS.items():
        if sample.is_mostly(f"(?i){pattern}"):
            return kind
    if sample.is_mostly(DATE_PATTERN):
        is_old = sample.is_mostly(BIRTH_YEAR_PATTERN)
        return "birth dates" if is_old and not _has_word(name, TIME_NAME) else None
    if sample.is_numeric:
        is_long = sample.is_mostly(r"\+?\d{9,}") and not _has_word(name, TIME_NAME) and sample.is_unique(1)
        is_reference = _has_word(name, "id|identifier|ref|reference") and sample.is_mostly(r"\d{5,}")
        is_fixed_width = len({len(value) for value in sample.examples}) <= 2
        return "record numbers" if is_fixed_width and (is_long or (is_reference and sample.is_unique(8))) else None
    if sample.is_unique(8) and sample.is_mostly(PERSONAL_NAME_PATTERN):
        return "names"
    if sample.is_unique(8) and sample.is_mostly(r"[A-Za-z]{1,4}[-/]?\d{6,}[A-Za-z]?"):
        return "record numbers"
    is_prose = sample.is_unique(3) and sample.is_mostly(r"(?s)(\S+\s+){8}.*")
    return "free text" if is_prose or (sample.is_unique(30) and sample.is_mostly(f"(?s).*{HAS_LETTERS}.*")) else None
