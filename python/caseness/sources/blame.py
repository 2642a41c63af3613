"""Turns a failure to read a file into a message about that file."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from caseness.database import QUERY_ERRORS, explain
from caseness.errors import UserError, format_cell
from caseness.sources.limits import CELL_TOO_LONG, LINE_TOO_LONG
from caseness.sources.raw import RENAMED, REORDERED

NOT_TEXT = "is not {} text. Save it as UTF-8, or set the source's `encoding` (often cp1252 or utf-16)."
QUOTE_HINT = "If quotes are ordinary text in this file, set the source's `quote: none`."
NOT_PLAIN = "caseness: these lines cannot be cut"


class NotPlain(Exception):
    """A file that began in CMS's own plain style does not go on in it."""


class IrregularLines(UserError):
    """DuckDB cannot split a file into rows. That may be only its line endings, or a line of spaces."""


@contextmanager
def blamed_on(file: str) -> Iterator[None]:
    """Covers the user's own SQL on the file too."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(f"{file} {NOT_TEXT.format(getattr(error, 'encoding', 'readable'))}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error, csv.Error, PermissionError) as error:
        reason = error if isinstance(error, PermissionError | EOFError) else format_cell(error)
        raise UserError(f"{file} cannot be read: {reason}. Check that it was copied whole.") from None
    except QUERY_ERRORS as error:
        if NOT_PLAIN in str(error):
            raise NotPlain from None
        raise _in_plain_words(file, error) from None
    except duckdb.Error as error:
        # DuckDB has no class for a damaged Parquet file. Other classes, such as a full disk, are not the file's fault.
        if type(error) is not duckdb.Error and "Could not read enough bytes" not in str(error):
            raise
        raise UserError(f"{file} is damaged. Check that it was copied whole.") from None


def _in_plain_words(file: str, error: Exception) -> UserError:
    message = str(error)
    line = re.search(r"CSV Error on Line: (\d+)", message)
    place = f"{file}, line {line[1]}" if line else file
    if own_message := next((text for text in (REORDERED, RENAMED, CELL_TOO_LONG) if text in message), None):
        return UserError(f"{file}: {own_message}")
    if "Invalid unicode" in message:
        return UserError(f"{place} {NOT_TEXT.format('utf-8')}")
    if "Maximum line size" in message:
        return IrregularLines(f"{place}: {LINE_TOO_LONG}")
    original_line = re.search(
        r"(?s)Original Line: (.*?)(\nExpected Number|\nValue with unterm|\n\nPossible|$)", message
    )
    row_text = original_line[1] if original_line else ""
    if '\\"' in row_text:
        return IrregularLines(f"{place}: a quote is escaped with a backslash. Set the source's `escape: \\`.")
    if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        found = "more" if int(counts[2]) > int(counts[1]) else counts[2]
        hint = f" {QUOTE_HINT}" if '"' in row_text else ""
        hint += " If a backslash escapes it, set the source's `escape: \\`." if "\\" in row_text else ""
        return IrregularLines(
            f"{place}: the file has {counts[1]} columns and this row has {found}. "
            f"The file may be cut off, or a value may hold an unquoted separator. Export it again.{hint}"
        )
    if "unterminated quote" in message:
        return IrregularLines(
            f"{place}: a quote opens a cell and does not close it. {QUOTE_HINT} Otherwise the file may be cut off."
        )
    if line or "CSV Parser state machine" in message:
        return IrregularLines(f"{place}: this is not regular CSV. {QUOTE_HINT} Otherwise save it again.")
    hint = " Every column is text here: quote values, or cast." if "VARCHAR" in message else ""
    return UserError(f"{place}: {explain(error)[:400]}{hint}")
