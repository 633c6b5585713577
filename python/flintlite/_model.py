"""The short API: a model as a function of arrays."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

if TYPE_CHECKING:
    from ._native import Signature, Tensor


@dataclass(frozen=True)
class TensorSpec:
    """An input or an output, as the file describes it. A length of None can change from call to call.

    An integer `q` of a tensor with one scale stands for `scale * (q - zero_point)`.
    """

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    scale: float | None = None
    zero_point: int = 0


class OpTime(NamedTuple):
    """The steps of one op in a call. A fused step counts under one of its ops."""

    op: str
    steps: int
    seconds: float


def load(
    source: str | os.PathLike[str] | bytes,
    *,
    threads: int = 1,
    signature: str | None = None,
    profile: bool = False,
    max_memory: int | None = None,
    checkpoint_folder: str | Path | None = None,
    allow_f16: bool = False,
) -> Model:
    """Loads a model from its path or its bytes. The file must not change while the model is in use.

    Args:
        threads: How many threads compute, the caller's included.
        signature: The one that calls run. It can be left out unless the model has several.
        profile: Times each op, for `Model.profile`.
        max_memory: The most bytes for tensors, state and packed weights.
        checkpoint_folder: The only place where the model may save and restore its weights.
        allow_f16: Lets float layers compute in 16 bits, on an arm64 CPU that has them.

    Raises:
        OSError: The file cannot be read.
        ValueError: It is no valid model, or has no such signature.
    """
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if isinstance(source, bytes):
        file = _native.Model.from_bytes(source)
    else:
        source = Path(source).resolve(strict=True)
        file = _native.Model.open(str(source))
    session = _native.Session(
        file,
        threads=threads,
        profile=profile,
        max_memory=max_memory,
        checkpoint_folder=checkpoint_folder,
        allow_f16=allow_f16,
    )
    reload = partial(
        load,
        source,
        threads=threads,
        profile=profile,
        max_memory=max_memory,
        checkpoint_folder=checkpoint_folder,
        allow_f16=allow_f16,
    )
    return Model(file, session, signature, reload)


class Model:
    """A model from `load`. Call it with its inputs, by name or in order, for a dictionary of its outputs.

    Threads that share one take turns. A pickled one is loaded again, without its state.
    """

    def __init__(
        self, file: _native.Model, session: _native.Session, key: str | None, reload: Callable[..., Model]
    ) -> None:
        if key is not None:
            file.check_signature(key)
        self._file = file
        self._session = session
        self._key = key
        self._reload = reload

    def __call__(self, /, *in_order: ArrayLike, **by_name: ArrayLike) -> dict[str, NDArray[Any]]:
        """Runs the model. Dynamic axes are resized, and values are converted to the inputs' types.

        Raises:
            TypeError: An input is missing or unknown, or its type does not convert.
            ValueError: A shape or a value does not fit.
            RuntimeError: The model fails, or needs an op that Flintlite lacks.
        """
        specs = self.inputs
        given = {**dict(zip(specs, in_order)), **by_name}
        if len(in_order) + len(by_name) != len(specs) or given.keys() != specs.keys():
            raise TypeError(
                f"the model takes {list(specs)}, but got {len(in_order)} inputs in order and {list(by_name)}"
            )
        ports = self._ports
        arrays = [(ports["inputs"][name], _fitted(name, specs[name], given[name])) for name in specs]
        results = self._session.run(ports["subgraph"], arrays, list(ports["outputs"].values()))
        return dict(zip(ports["outputs"], results))

    @cached_property
    def inputs(self) -> Mapping[str, TensorSpec]:
        """The inputs: a signature's in order of name, and otherwise in the file's order."""
        return self._specs(self._ports["inputs"])

    @cached_property
    def outputs(self) -> Mapping[str, TensorSpec]:
        """The outputs, in the same order as a call's result."""
        return self._specs(self._ports["outputs"])

    @property
    def signatures(self) -> list[str]:
        """The keys for `signature`."""
        return list(self._file.signatures())

    def signature(self, key: str) -> Model:
        """Another entry point, which shares this one's variables and threads."""
        return Model(self._file, self._session, key, self._reload)

    def reset(self) -> None:
        """Zeroes the state of recurrent ops. Resource variables and hash tables are kept."""
        self._session.reset_variables()

    def profile(self) -> list[OpTime]:
        """The last call's time by op, longest first. It needs `load(..., profile=True)`."""
        steps = self._session.profile(self._ports["subgraph"])
        if not steps:
            raise RuntimeError("there is no profile: load the model with profile=True, and call it")
        seconds: defaultdict[str, float] = defaultdict(float)
        for op, time in steps:
            seconds[op] += time
        rows = (OpTime(op, count, seconds[op]) for op, count in Counter(op for op, _ in steps).items())
        return sorted(rows, key=lambda row: -row.seconds)

    def __reduce__(self) -> tuple[Callable[[], Model], tuple[()]]:
        return partial(self._reload, signature=self._key), ()

    @cached_property
    def _ports(self) -> Signature:
        signatures = self._file.signatures()
        if self._key is not None:
            return signatures[self._key]
        if len(signatures) > 1:
            raise ValueError(f"the model has several signatures: choose one of {list(signatures)}")
        if signatures:
            return signatures.popitem()[1]
        inputs = self._named(self._file.inputs())
        return {"subgraph": 0, "inputs": inputs, "outputs": self._named(self._file.outputs())}

    def _named(self, indices: list[int]) -> dict[str, int]:
        """By the tensors' names, or by their positions if two have the same."""
        named = {self._file.tensor(0, index)["name"]: index for index in indices}
        return named if len(named) == len(indices) else {str(n): index for n, index in enumerate(indices)}

    def _specs(self, indices: Mapping[str, int]) -> dict[str, TensorSpec]:
        subgraph = self._ports["subgraph"]
        return {name: _spec(self._file.tensor(subgraph, index)) for name, index in indices.items()}


def _spec(tensor: Tensor) -> TensorSpec:
    shape = tuple(None if length < 0 else length for length in tensor["shape_signature"] or tensor["shape"])
    affine = tensor["affine"]
    if affine and len(affine["scales"]) == 1 and affine["scales"][0]:
        return TensorSpec(tensor["dtype"], shape, affine["scales"][0], affine["zero_points"][0])
    return TensorSpec(tensor["dtype"], shape)


def _fitted(name: str, spec: TensorSpec, value: ArrayLike) -> NDArray[Any]:
    # NumPy's own string types would drop zeros at the end.
    array = np.asarray(value, object if spec.dtype.kind == "S" else None)
    if array.ndim != len(spec.shape) or any(a not in (None, b) for a, b in zip(spec.shape, array.shape)):
        raise ValueError(f"input {name!r} has shape {spec.shape}, not {array.shape}")
    if array.dtype == spec.dtype or spec.dtype.kind == "S":
        return array
    if array.dtype.kind in "iu" and spec.dtype.kind in "iu":
        converted = array.astype(spec.dtype)
        if not np.array_equal(converted, array):
            raise ValueError(
                f"input {name!r} is {spec.dtype}, which cannot hold {array.min()} to {array.max()}"
            )
        return converted
    if array.size and not np.can_cast(array.dtype, spec.dtype, "same_kind"):
        advice = f": quantize with scale {spec.scale} and zero point {spec.zero_point}" if spec.scale else ""
        raise TypeError(f"input {name!r} is {spec.dtype}, not {array.dtype}{advice}")
    return array.astype(spec.dtype)
