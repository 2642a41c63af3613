"""Makes SQLMesh rebuild everything downstream of a changed model. It runs whenever the project loads.

A model whose settings change while its SQL stays the same counts as non-breaking, even if its parents' rows
changed too. Its children would keep their old tables, and their views would be repointed before any audit.
SQLMesh has no setting for this short of prompting for every model.
"""

from sqlmesh.core.model import SqlModel

SqlModel.is_breaking_change = lambda self, previous: True  # type: ignore[method-assign]
