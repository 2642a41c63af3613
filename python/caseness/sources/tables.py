"""Applies a source's `query`, `where` and `columns`, to give its files as text under our column names."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb
import sqlglot
from sqlglot import exp

from caseness.database import CANDIDATES
from caseness.erased_ids import Erased
from caseness.errors import UserError
from caseness.quoting import identifier, literal
from caseness.sources.blame import IrregularLines, NotPlain, blamed_on
from caseness.sources.containers.opening import Opening
from caseness.sources.fields import clean_id
from caseness.sources.files import matching_files
from caseness.sources.formats import LAYOUTS
from caseness.sources.formats.base import Layout, as_named
from caseness.sources.headers import NO_HEADER, is_plausible_header, suggest_column
from caseness.sources.mapping import (
    ColumnError,
    Vocabulary,
    column_rules,
    column_text,
    matches_by_name,
    with_occurrences,
)
from caseness.sources.raw import RawTable, from_typed, trimmed
from caseness.workspace.datasets import Column, Source
from caseness.workspace.lines import source_error


@dataclass(frozen=True)
class TextTable:
    file: str
    relation: str
    values: dict[str, str]  # our name -> SQL on the relation
    labels: dict[str, str]  # our name -> what the user calls it
    types: dict[str, str]  # `number` or `category`, where the settings or the format say
    separator: str
    unread: list[str]  # where columns are matched by name, those that matched nothing
    by_name: list[str]  # our names for those that did
    is_numbered: bool  # whether the relation has `row_number`; if not, it has every data row, in order
    is_month_first: bool
    named: Collection[str] = ()  # our names for the columns that the settings name, in `columns` or `query`
    identifiers: Collection[str] = ()  # the file's columns that its format knows to hold direct identifiers
    number_columns: Sequence[str] = ()  # further columns of numbers, which are evidence for the decimal mark

    def value(self, column: str) -> str:
        return self.values.get(column, "NULL::VARCHAR")


@dataclass(frozen=True)
class Reader:
    """What every reader works with: a connection, the workspace folder, and a folder for scratch files."""

    connection: duckdb.DuckDBPyConnection
    root: Path
    scratch: Path
    erased: Erased = field(default_factory=Erased)
    tidies_lines: bool = False
    cuts_lines: bool = True
    schema: str = "main"  # where converted rows are stored
    has_enrollment: bool = False  # if so, the demographics on claims are not needed
    stored: list[str] = field(default_factory=list)  # the tables made so far

    def attempt[T](self, work: Callable[[Reader], T]) -> T:
        """Files are read where they lie. Only if their lines prove irregular is it worth making tidy copies."""
        try:
            return work(first := replace(self, stored=[]))
        except (NotPlain, IrregularLines) as failure:
            for table in first.stored:
                self.connection.execute(f"DROP VIEW IF EXISTS {table}_placed; DROP TABLE IF EXISTS {table}")
            if isinstance(failure, NotPlain):
                return replace(self, cuts_lines=False).attempt(work)
        return work(replace(self, tidies_lines=True))

    def tables(self, source: Source, vocabulary: Vocabulary) -> list[TextTable]:
        """One table per file, or one for the result of `query`."""
        if isinstance(source.files, dict):
            return [self._mapped(*self._queried(source, source.files, vocabulary), source, vocabulary)]
        files = matching_files(self.root, source.files, source.latest_only)
        person = (source.columns or {}).get("person_id")
        if len(files) > 1 and person and person.column == "row_number":
            raise UserError(
                f"{files[0]} and {files[1]} would give the same `row_number` to different people. "
                "Use an id column, or one file."
            )
        layouts = {file: self._open(file, source, vocabulary) for file in files}
        if not any(layout.is_wanted for layout in layouts.values()):
            raise UserError(
                f"None of {', '.join(files[:5])} is a table of {vocabulary.input} in the `{source.format}` format. "
                "Check the source's `files`."
            )
        return [self._mapped(file, layout, source, vocabulary) for file, layout in layouts.items() if layout.is_wanted]

    def _open(self, file: str, source: Source, vocabulary: Vocabulary) -> Layout:
        opening = Opening(
            self.connection,
            file,
            self.root / file,
            self.scratch,
            _expected_names(source, vocabulary),
            source.encoding,
            sheet=source.sheet,
            delimiter=source.delimiter,
            quote=source.quote,
            escape=source.escape,
            tidies_lines=self.tidies_lines,
            cuts_lines=self.cuts_lines,
        )
        with blamed_on(file):
            return (vocabulary.layout or LAYOUTS[source.format])(opening, vocabulary.input)

    def _queried(self, source: Source, tables: dict[str, list[str]], vocabulary: Vocabulary) -> tuple[str, Layout]:
        definitions, names, headers, separator = [], [], [], ","
        for table, patterns in tables.items():
            files = matching_files(self.root, patterns, source.latest_only)
            parts = [self._open(file, source, vocabulary) for file in files]
            rows = " UNION ALL BY NAME ".join(
                f"SELECT * FROM ({part.raw.rows(is_numbered=True)}) WHERE {part.where or 'TRUE'}" for part in parts
            )
            definitions.append(f"{identifier(table)} AS ({rows})")
            names += files
            headers += [part.raw.header for part in parts]
            separator = parts[0].raw.separator
        label = " + ".join(dict.fromkeys(names))
        query = (source.query or "").strip().rstrip(";")
        relation = f"(WITH {', '.join(definitions)} SELECT * FROM ({query}\n))"
        try:
            with blamed_on(f"The query on {label}"):
                return label, as_named(from_typed(self.connection, relation, separator))
        except UserError as error:
            if CANDIDATES not in str(error) or all(map(is_plausible_header, headers)):
                raise
            raise UserError(str(error).partition(CANDIDATES)[0] + NO_HEADER) from None

    def _mapped(self, file: str, layout: Layout, source: Source, vocabulary: Vocabulary) -> TextTable:
        raw = layout.raw
        try:
            rules = column_rules(file, layout, source, vocabulary)
            raw = with_occurrences(raw, rules)
            values = {name: column_text(file, name, rules[name], raw, source, vocabulary.input) for name in rules}
        except ColumnError as error:
            if error.name not in (source.columns or {}):
                raise
            raise source_error(self.root, source, f"columns.{error.name}", str(error)) from None
        own_sql = {name: rule.sql for name, rule in (source.columns or {}).items() if rule.sql}
        values |= {name: trimmed(values[name]) for name in own_sql}
        self._check_sql(file, raw, source, {f"columns.{name}": sql for name, sql in own_sql.items()})
        conditions = [f"({sql}\n)" for sql in (layout.where, source.where) if sql]
        if self.erased.hashes and "person_id" in values:
            # As a CASE, so that the user's condition cannot fail on an erased row and quote it.
            digest = f"sha256({literal(self.erased.salt)} || {clean_id(values['person_id'])})"
            kept = f"({digest} IN ({', '.join(map(literal, self.erased.hashes))})) IS NOT TRUE"
            conditions = [f"CASE WHEN {kept} THEN {' AND '.join(conditions) or 'TRUE'} ELSE FALSE END"]
        # A filter leaves gaps, and the user's SQL may reorder the rows.
        is_numbered = bool(conditions or raw.row_number or own_sql or source.query)
        is_numbered = is_numbered or any(rule.column == "row_number" for rule in rules.values())
        only, untrimmed = _select_columns(raw, values, conditions, vocabulary)
        rows = raw.rows(is_numbered, only, untrimmed)
        used = {rule.column for rule in rules.values()}
        own = source.columns or {}
        used |= {column for rule in own.values() if rule.column for column in raw.find_columns(rule.column)}
        return TextTable(
            file=self.erased.redact_file_name(file, keeps_order=True),
            relation=f"(SELECT * FROM ({rows}) WHERE {' AND '.join(conditions) or 'TRUE'})",
            values=values,
            labels={name: rule.column or name for name, rule in rules.items()},
            types={name: rule.type for name, rule in rules.items() if rule.type},
            separator=raw.separator,
            unread=[name for name in layout.by_name if name not in used and matches_by_name(source)],
            by_name=[name for name in rules if name not in own and name not in layout.rules],
            is_numbered=is_numbered,
            is_month_first=raw.is_month_first,
            identifiers=layout.identifiers,
            named={*own, *(_find_selected_names(source.query, rules) if source.query else ())},
        )

    def _check_sql(self, file: str, raw: RawTable, source: Source, by_key: dict[str, str]) -> None:
        """Binds each of the user's expressions alone, so that a fault is traced to its own key."""
        for key, sql in (by_key | ({"where": source.where} if source.where else {})).items():
            try:
                with blamed_on(file):
                    rows = raw.rows(is_numbered=True, only=_find_referenced(raw, sql))
                    self.connection.execute(f"DESCRIBE SELECT ({sql}\n) FROM ({rows})")
            except UserError as error:
                unknown = re.search(r'Referenced column "(.*?)" (was )?not found', str(error))
                message = unknown and f"{file} has no column `{unknown[1]}`. {suggest_column(unknown[1], raw.header)}"
                raise source_error(self.root, source, key, message or str(error)) from None


def _find_referenced(raw: RawTable, sql: str) -> set[str]:
    """Return the quoted names of the columns that `sql` may refer to."""
    sql = sql.lower()
    is_any = bool(re.search(r"\bcolumns\s*\(|#\d", sql))
    tokens = set(re.findall(r"\w+", sql))
    return {identifier(name) for name in raw.header if is_any or tokens.issuperset(re.findall(r"\w+", name.lower()))}


def _select_columns(
    raw: RawTable, values: dict[str, str], conditions: list[str], vocabulary: Vocabulary
) -> tuple[set[str], set[str]]:
    """Return the quoted names of the file's columns that are needed, and of those that are trimmed later.

    Planning takes time for each column that is trimmed here, so characteristics are trimmed once they are rows.
    """
    quoted_names = set(map(identifier, raw.header))
    plain = {name: sql for name, sql in values.items() if sql in quoted_names}
    trimmed_here = _find_referenced(raw, " ".join([*conditions, *(values[name] for name in values.keys() - plain)]))
    trimmed_here |= {sql for name, sql in plain.items() if name in vocabulary.known}
    return trimmed_here | set(plain.values()), set(plain.values()) - trimmed_here


def _find_selected_names(query: str, rules: dict[str, Column]) -> list[str]:
    """Return our names for the columns that a SELECT list in `query` names. A `*` names none."""
    try:
        selects = list(sqlglot.parse_one(query, dialect="duckdb").find_all(exp.Select))
    except sqlglot.errors.SqlglotError:
        return []
    selected = {name.strip().lower() for select in selects for name in select.named_selects}
    return [name for name, rule in rules.items() if (rule.column or "").lower() in selected]


def _expected_names(source: Source, vocabulary: Vocabulary) -> frozenset[str]:
    rules = list((source.columns or {}).values())
    sql = " ".join(text or "" for text in [source.where, source.query, *(rule.sql for rule in rules)])
    in_sql = {a or b for a, b in re.findall(r"'[^']*'|\"([^\"]+)\"|([^\W\d]\w*)", sql)}
    return frozenset(in_sql | ({rule.column or "" for rule in rules} if rules else set(vocabulary.known)))
