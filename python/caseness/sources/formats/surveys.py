"""What exports from survey and trial software share: a person has several rows, with their details among them."""

from dataclasses import replace

from caseness.quoting import identifier
from caseness.sources.containers.opening import Opening
from caseness.sources.raw import RawTable


def find_baseline_columns(opening: Opening, raw: RawTable, person: str, names: list[str], visit: str) -> list[str]:
    """Return those of `names` that can describe an episode at its start.

    Such a column has values, never has two for one person, and is not first filled in during the later half of most
    people's visits. `visit` is SQL that orders a person's visits, and is NULL for one that counts as the first.
    """
    if not names:
        return []
    of_person = f"PARTITION BY {identifier(person)}"
    rows = f"""SELECT *, dense_rank() OVER ({of_person} ORDER BY "visit key" NULLS FIRST) - 1 AS "visit index"
        FROM (SELECT *, {visit} AS "visit key" FROM ({raw.rows(is_numbered=True)}))"""
    cells = f"""SELECT {identifier(person)} AS person, "visit index" AS visit_index,
            max("visit index") OVER ({of_person}) AS last_index,
            unnest(range({len(names)})) AS column_index, unnest([{", ".join(map(identifier, names))}]) AS cell
        FROM ({rows})"""
    by_person = f"""SELECT column_index, min(cell) <> max(cell) AS varies,
            2 * min(visit_index) > max(last_index) AS is_late
        FROM ({cells}) WHERE cell IS NOT NULL GROUP BY column_index, person"""
    query = f"""SELECT column_index FROM ({by_person})
        GROUP BY column_index HAVING NOT bool_or(varies) AND avg(is_late::INT) <= 0.5 ORDER BY column_index"""
    return [names[index] for (index,) in opening.connection.execute(query).fetchall()]


def per_person(raw: RawTable, person: str, aggregates: dict[str, str]) -> RawTable:
    """Replaces each named column with an aggregate over all of the person's rows."""
    names = list(dict.fromkeys(raw.header))
    cells = [f"{aggregates[name]} OVER own" if name in aggregates else identifier(name) for name in names]
    columns = ", ".join(f"CAST({cell} AS VARCHAR) AS cell_{n}" for n, cell in enumerate(cells))
    relation = f"""(SELECT row_number, {columns} FROM ({raw.rows(is_numbered=True)})
        WINDOW own AS (PARTITION BY {identifier(person)}))"""
    cells = [f"cell_{n}" for n in range(len(names))]
    return replace(raw, relation=relation, names=names, cells=cells, is_data="TRUE", row_number="row_number")
