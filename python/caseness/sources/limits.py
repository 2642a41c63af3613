"""Limits on what a file may hold. Each is far above real use, and is there so that a wrong file fails quickly."""

MAX_FILE_COLUMNS = 20_000
MAX_CHARACTERISTICS = 2_000
MAX_CATEGORY_LEVELS = 100_000
MAX_LINE_BYTES = 2_000_000
MAX_JSON_DEPTH = 100

LINE_TOO_LONG = (
    f"a line is longer than the limit of {MAX_LINE_BYTES:,} bytes. Check that this is a table with a row on "
    "each line, and that every quote is closed."
)
CELL_TOO_LONG = f"a cell is longer than the limit of {MAX_LINE_BYTES:,} bytes. Export the file without that column."


def format_level_limit(file: str, column_name: str, level_count: int) -> str:
    return (
        f"{file}: `{column_name}` has {level_count:,} different values, and a category may have "
        f"{MAX_CATEGORY_LEVELS:,}. Leave it out, or group its values, with the source's `columns`."
    )
