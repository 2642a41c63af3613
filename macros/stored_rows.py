"""How an input is kept: its readers store the rows once, compactly, and the model is a view that spells them out.

As an ordinary table it would be a second copy, which costs more than reading the files did.
"""

from typing import Any

from sqlglot import exp
from sqlmesh import CustomMaterialization


class StoredRows(CustomMaterialization):
    NAME = "stored_rows"

    def create(self, *args: Any, **kwargs: Any) -> None:
        pass

    def insert(self, table_name: str, query_or_df: Any, *args: Any, **kwargs: Any) -> None:
        self.adapter.create_view(table_name, query_or_df, replace=True)

    def delete(self, name: str, **kwargs: Any) -> None:
        from caseness.steps.inputs import schema_for

        self.adapter.drop_view(name, ignore_if_not_exists=True)
        self.adapter.drop_schema(schema_for(exp.to_table(name).name), ignore_if_not_exists=True, cascade=True)
