"""What a known layout says about a file."""

from collections.abc import Collection
from dataclasses import dataclass, field

from caseness.errors import UserError
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.names import same_names
from caseness.sources.raw import RawTable
from caseness.workspace.datasets import Column


@dataclass(frozen=True)
class Layout:
    """`rules` are a source's `columns`, to which the user's own are added."""

    raw: RawTable
    rules: dict[str, Column] = field(default_factory=dict)
    where: str | None = None
    by_name: list[str] = field(default_factory=list)  # the columns that are matched to ours by their names
    is_wanted: bool = True  # false for a table of the same export that belongs to another input
    identifiers: Collection[str] = ()  # the columns whose question asks for a direct identifier


def as_named(raw: RawTable) -> Layout:
    return Layout(raw, by_name=raw.header)


def no_format(opening: Opening, input_name: str) -> Layout:
    raw = open_file(opening)
    if "ResponseId" in raw.header:
        query = f"SELECT {raw.cell('ResponseId')} FROM {raw.relation} LIMIT 2"
        if any("ImportId" in str(row) for row in opening.connection.execute(query).fetchall()):
            raise UserError(f"{opening.file} has Qualtrics's header rows. Set the source's `format: qualtrics`.")
    return as_named(raw)


def columns(**names: str) -> dict[str, Column]:
    return {ours: Column(column=theirs) for ours, theirs in names.items()}


def columns_found(header: Collection[str], **names: str) -> dict[str, Column]:
    """For columns that a file may lack."""
    return columns(**{ours: theirs for ours, theirs in names.items() if same_names(theirs, header)})


def expressions(**sql: str) -> dict[str, Column]:
    return {ours: Column(sql=text) for ours, text in sql.items()}
