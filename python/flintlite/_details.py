"""LiteRT's dictionaries that describe a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ._native import Sparsity, Tensor

Details = dict[str, Any]


def ints(values: Sequence[int]) -> NDArray[np.int32]:
    return np.array(values, np.int32)


def tensor_details(tensor: Tensor, index: int, shape: Sequence[int]) -> Details:
    affine = tensor["affine"]
    per_tensor = (0.0, 0)
    if affine and len(affine["scales"]) == 1:
        per_tensor = (affine["scales"][0], affine["zero_points"][0])
    return {
        "name": tensor["name"],
        "index": index,
        "shape": ints(shape),
        "shape_signature": ints(tensor["shape_signature"] or shape),
        "dtype": tensor["dtype"].type,
        "quantization": per_tensor,
        "quantization_parameters": _quantization(tensor),
        "sparsity_parameters": _sparsity(tensor["sparsity"]) if tensor["sparsity"] else {},
    }


def _quantization(tensor: Tensor) -> Details:
    affine = tensor["affine"] or {"scales": [], "zero_points": [], "axis": 0}
    details: Details = {
        "scales": np.array(affine["scales"], np.float32),
        "zero_points": ints(affine["zero_points"]),
        "quantized_dimension": affine["axis"],
        "block_size": 0,
    }
    if blocks := tensor["blocks"]:
        tables = {"scales": blocks["scales"], "zero_points": blocks["zero_points"]}
        details.update({key: table for key, table in tables.items() if table is not None})
        details["block_size"] = blocks["size"]
    return details


def _sparsity(layout: Sparsity) -> Details:
    details: Details = {"traversal_order": ints(layout["traversal_order"])}
    if layout["block_map"] is not None:
        details["block_map"] = ints(layout["block_map"])
    details["dim_metadata"] = [
        {"format": 0, "dense_size": level}
        if isinstance(level, int)
        else {"format": 1, "array_segments": ints(level[0]), "array_indices": ints(level[1])}
        for level in layout["levels"]
    ]
    return details
