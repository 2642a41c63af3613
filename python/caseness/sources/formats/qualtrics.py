"""Qualtrics's export of responses, with its further header rows. Who and where the respondent was is never read."""

import re
from dataclasses import replace

from caseness.errors import UserError
from caseness.quoting import identifier
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.formats.base import Layout, columns
from caseness.sources.formats.qualtrics_questions import add_aliases, read_questions
from caseness.sources.formats.surveys import find_baseline_columns
from caseness.sources.names import same_names, snake_case, squashed

# The legacy layout's first row calls these V1 to V10.
LEGACY = "ResponseId ResponseSet Name ExternalReference EmailAddress IPAddress Status StartDate EndDate Finished"
LEGACY_NAMES = {f"V{position}": name for position, name in enumerate(LEGACY.split(), 1)}
PRIVATE = ("ipaddress", "email", "location", "recipient", "geoip")
PLACE = re.compile(r"(^|_)(ip|lat|lon|lng)(_|$)|latitude|longitude|^long$")
ABOUT_THE_RESPONSE = [
    *LEGACY_NAMES.values(),
    *("Progress", "Duration (in seconds)", "RecordedDate", "DistributionChannel", "UserLanguage"),
]
# Previews, tests, spam and generated responses, as codes and as English labels.
NOT_RESPONSE_STATUS = r"(1|2|8|9|12|17|40|256)(\.0)?|.*(preview|survey test|spam|synthetic).*"
# The channel is not translated, as the labels of `Status` are.
NOT_RESPONSE_CHANNEL = "preview|test"


def is_private(name: str) -> bool:
    if PLACE.search(snake_case(name)):
        return True
    return name == "Name" or "email" in squashed(name) or squashed(name).startswith(PRIVATE)


def layout(opening: Opening, input_name: str) -> Layout:
    # The settings may name questions by their text, which must not make the second row the header.
    raw = open_file(replace(opening, expected=frozenset({*LEGACY_NAMES, "ResponseId", "EndDate"})))
    if not same_names("ResponseId", raw.header):
        raw = replace(raw, names=[LEGACY_NAMES.get(name.strip().upper(), name) for name in raw.names])
    if not same_names("ExternalReference", raw.header):
        names = ["ExternalReference" if squashed(name) == "externaldatareference" else name for name in raw.names]
        raw = replace(raw, names=names)
    raw = raw.keeping([name for name in raw.header if not is_private(name)])
    own = {name: found[0] for name in ABOUT_THE_RESPONSE if (found := same_names(name, raw.header))}
    if not {"ResponseId", "EndDate"} <= own.keys():
        raise UserError(f"{opening.file} has no `ResponseId` and `EndDate`, so it is not a Qualtrics export.")
    ended, response_id = raw.cell(own["EndDate"]), raw.cell(own["ResponseId"])
    # The header rows hold words or JSON where a response has its date and its id.
    is_data = f"regexp_matches({ended}, '^[^{{]*\\d') OR regexp_matches({response_id}, '^\\s*(R_|FS_|\\d)')"
    raw = replace(raw, is_data=f"coalesce({is_data}, TRUE)")
    person = own["ResponseId"]
    who = columns(person_id=person)
    if reference := own.get("ExternalReference"):
        is_email = f"contains({identifier(reference)}, '@')"
        query = f"SELECT bool_or({is_email}) FROM ({raw.rows(is_numbered=False)})"
        [(has_emails,)] = opening.connection.execute(query).fetchall()
        if has_emails:  # the source's `columns` must then say who is who
            raw, who = raw.keeping(set(raw.header) - {reference}), {}
        elif has_emails is not None:
            person, who = reference, columns(person_id=reference)
    where = " AND ".join(
        f"regexp_full_match(lower({identifier(own[name])}), '{pattern}') IS NOT TRUE"
        for name, pattern in (("Status", NOT_RESPONSE_STATUS), ("DistributionChannel", NOT_RESPONSE_CHANNEL))
        if name in own
    )
    questions = [question for question in read_questions(opening, raw) if question.name not in own.values()]
    raw, aliased = add_aliases(opening, raw, questions)
    names = [question.name for question in questions if question.name.lower() not in aliased]
    if input_name == "assessments":
        return Layout(raw, who | columns(date=own["EndDate"]), where or None, names)
    identifiers = {question.name for question in questions if question.asks_for_identifier}
    visit = f"TRY_CAST({identifier(own['EndDate'])} AS DATE)" if "EndDate" in own else "NULL"
    by_name = find_baseline_columns(opening, raw, person, names, visit)
    return Layout(raw, who, where or None, by_name, identifiers=identifiers)
