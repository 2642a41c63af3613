"""Finds where in caseness.yaml a setting was written."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml import YAML, MappingNode, SequenceNode

from caseness.errors import UserError
from caseness.workspace.datasets import INPUTS, Dataset, Source
from caseness.workspace.paths import Workspace


def locate(text: str, path: Sequence[str | int]) -> tuple[int, list[str]]:
    """The line of the deepest key on this path that the file has, and the path as the user wrote it."""
    node, line, keys = YAML(typ="safe", pure=True).compose(text), 1, []
    for step in path:
        if isinstance(step, int) and not isinstance(node, SequenceNode):
            continue  # one value given where a list may be
        keys.append(str(step))
        if isinstance(node, SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line + 1
        elif isinstance(node, MappingNode):
            key, node = next((pair for pair in node.value if pair[0].value == str(step)), (None, None))
            line = key.start_mark.line + 1 if key else line
    return line, keys


@contextmanager
def with_line_numbers(workspace: Workspace) -> Iterator[None]:
    """Adds the line to a message that starts `caseness.yaml: some.key:`."""
    try:
        yield
    except UserError as error:
        found = re.fullmatch(r"(?s)caseness\.yaml: ([\w.]+): (.*)", str(error))
        if not found or not workspace.settings.is_file():
            raise
        path = [int(step) if step.isdigit() else step for step in found[1].split(".")]
        raise _at(workspace.settings.read_text(encoding="utf-8-sig"), path, found[2]) from None


def source_error(root: Path, source: Source, key: str, message: str) -> UserError:
    """For a fault in one of a source's keys, which shows only once its files are open."""
    settings = Workspace(root).settings
    text = settings.read_text(encoding="utf-8-sig") if settings.is_file() else "datasets: {}"
    for name, block in YAML(typ="safe", pure=True).load(text)["datasets"].items():
        dataset = Dataset.model_validate(block)
        for input_name in INPUTS:
            if source in (sources := getattr(dataset, input_name)):
                return _at(text, ["datasets", name, input_name, sources.index(source), *key.split(".")], message)
    return UserError(f"{key}: {message}")


def _at(text: str, path: Sequence[str | int], message: str) -> UserError:
    line, keys = locate(text, path)
    return UserError(f"caseness.yaml, line {line}: {'.'.join(keys)}: {message}")
