"""Code sets: the built-in seeds, with a workspace's additions and replacements."""

from typing import Any

from caseness.workspace.seeds import seed
from caseness.workspace.settings import CodeSet, Settings


def code_sets(settings: Settings) -> dict[str, dict[str, Any]]:
    built_in = {
        row["code_set"]: {
            **CodeSet.model_validate({"icd9": row["icd9"].split(), "icd10": row["icd10"].split()}).model_dump(),
            "source": f"{row['source']} (version {row['version']})",
        }
        for row in seed("code_sets")
    }
    own = {name: {**codes.model_dump(), "source": "caseness.yaml"} for name, codes in settings.code_sets.items()}
    return built_in | own
