"""Fitted state as bytes, without pickle: safetensors, with the rest as JSON inside it."""

import json
from typing import Any

import numpy as np
import safetensors.numpy

from caseness.errors import UserError

FORMAT_VERSION = 1


def to_bytes(state: dict[str, Any]) -> bytes:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"{type(value).__name__} cannot be part of a fitted state")
        arrays[str(len(arrays))] = np.array(value, order="C")
        return {"$array": str(len(arrays) - 1)}

    outline = json.dumps({"format_version": FORMAT_VERSION, "state": state}, default=set_aside)
    return safetensors.numpy.save({**arrays, "outline": np.frombuffer(outline.encode(), dtype=np.uint8)})


def from_bytes(stored: bytes) -> dict[str, Any]:
    arrays = safetensors.numpy.load(stored)
    outline = json.loads(
        arrays["outline"].tobytes(),
        object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node,
    )
    if outline["format_version"] > FORMAT_VERSION:
        raise UserError("This fit was stored by a newer version of caseness. Upgrade caseness to use it.")
    return outline["state"]
