"""Stands in for `ai_edge_litert.interpreter` and `tflite_runtime.interpreter`.

Messages start with LiteRT's words, since programs match on them.
"""

from __future__ import annotations

import ctypes
import enum
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._details import Details, ints, tensor_details

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]

_log = logging.getLogger("flintlite")


class OpResolverType(enum.Enum):
    """LiteRT's sets of kernels. Flintlite has one, so the choice has no effect."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Delegate:
    """An accelerator that a program asks for. Flintlite passes over it, and uses the CPU's big cores."""

    def __init__(self, library: str, options: Mapping[str, object] | None = None) -> None:
        self._name = library
        # Programs learn from this failure that they should load their model for the CPU.
        if hasattr(ctypes.CDLL(library), "edgetpu_create_delegate"):
            raise ValueError(
                f"Failed to load delegate from {library}\nFlintlite cannot run models for the Edge TPU."
            )


def load_delegate(library: str, options: Mapping[str, object] | None = None) -> Delegate:
    """Makes a `Delegate`. Raises OSError if the library does not load, and ValueError for the Edge TPU's."""
    return Delegate(library, options)


class Interpreter:
    """Runs a model, given its path or its bytes. Threads that share an interpreter take turns.

    `experimental_preserve_all_tensors` keeps every intermediate tensor for `get_tensor`. The other
    experimental switches have no effect.
    """

    # `flintlite.install` sets it.
    _always_preserves = False

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | bytearray | memoryview | None = None,
        experimental_delegates: Sequence[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        if not isinstance(experimental_op_resolver_type, enum.Enum):
            raise ValueError(f"Unrecognized passed in op resolver type: {experimental_op_resolver_type}")
        threads = _thread_count(num_threads, experimental_delegates or ())
        self.experimental_compress_quantization_zero_points = experimental_compress_quantization_zero_points
        self._model = _open(model_path, model_content)
        keep_all = bool(experimental_preserve_all_tensors) or self._always_preserves
        self._session = _native.Session(self._model, threads=threads, keep_all=keep_all)

    def allocate_tensors(self) -> None:
        """Plans for the inputs' shapes. Call it before the first `set_tensor`, and after a resize."""
        self._session.allocate()

    def invoke(self) -> None:
        """Computes the outputs. Other Python threads run meanwhile, and Ctrl-C stops it."""
        self._session.invoke()

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        """Copies in values, which must have the tensor's type and shape."""
        self._session.set(tensor_index, value)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> NDArray[Any]:
        """A copy of an input, output, variable, constant or preserved tensor; for rank 0, a NumPy scalar."""
        values = self._session.get(subgraph_index, tensor_index)
        return values if values.ndim else _scalar(values)

    def tensor(self, tensor_index: int) -> Callable[[], NDArray[Any]]:
        """A function that gives an array over the tensor's own memory.

        Keep the function, not the array: while one lives, calls that run or resize the model fail.
        """
        return partial(self._session.view, tensor_index)

    def resize_tensor_input(self, input_index: int, tensor_size: ArrayLike, strict: bool = False) -> None:
        """Gives an input another shape. With `strict`, only axes that the model marks with -1 can change."""
        lengths = np.array(tensor_size, np.int64)
        if lengths.ndim != 1:
            raise ValueError(f"Shape should be 1D instead of {lengths.ndim}.")
        shape = lengths.tolist()
        if min(shape, default=0) < 0:
            raise RuntimeError(f"Attempting to resize tensor {input_index} to {shape}: a length is negative.")
        if strict:
            allowed = self._get_tensor_details(input_index, 0)["shape_signature"].tolist()
            if len(shape) != len(allowed) or any(a not in (-1, b) for a, b in zip(allowed, shape)):
                raise RuntimeError(
                    f"Attempting to resize tensor {input_index} to {shape}, which does not fit {allowed}."
                    " A strict resize can change only the axes that are -1."
                )
        self._session.resize(input_index, shape)

    def reset_all_variables(self) -> None:
        """Zeroes the state of recurrent ops."""
        self._session.reset_variables()

    def get_input_details(self) -> list[Details]:
        """Each input's name, index, shape, shape signature, type, quantization and sparsity."""
        return [self._get_tensor_details(index, 0) for index in self._model.inputs()]

    def get_output_details(self) -> list[Details]:
        """As `get_input_details`, for the outputs."""
        return [self._get_tensor_details(index, 0) for index in self._model.outputs()]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        """As `get_input_details`, for every tensor of a subgraph."""
        if not 0 <= subgraph_index < self.num_subgraphs():
            raise ValueError(f"subgraph_index is out of range: {subgraph_index} of {self.num_subgraphs()}")
        indices = range(self._model.tensor_count(subgraph_index))
        return [self._get_tensor_details(index, subgraph_index) for index in indices]

    def num_subgraphs(self) -> int:
        """How many subgraphs the file has."""
        return self._model.subgraph_count()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """The names of each signature's inputs and outputs, by its key."""
        return {
            key: {side: list(indices) for side, indices in sides.items()}
            for key, sides in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """A signature as a function. The key can be left out if the model has just one."""
        if signature_key is None:
            keys = list(self._model.signatures())
            if len(keys) != 1:
                raise ValueError(
                    f"SignatureDef signature_key is None and model has {len(keys)} Signatures: {keys}"
                )
            signature_key = keys[0]
        return SignatureRunner(self, signature_key)

    # LiteRT keeps these private, but tools call them.

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        signatures = self._model.signatures().items()
        return {key: {"inputs": ports["inputs"], "outputs": ports["outputs"]} for key, ports in signatures}

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> Details:
        tensor = self._model.tensor(subgraph_index, tensor_index)
        shape = self._session.shape(subgraph_index, tensor_index)
        return tensor_details(tensor, int(tensor_index), tensor["shape"] if shape is None else shape)

    def _get_ops_details(self) -> list[Details]:
        types = [self._model.tensor(0, index)["dtype"].type for index in range(self._model.tensor_count(0))]
        return [
            {
                "index": position,
                "op_name": operator["name"],
                "inputs": ints(operator["inputs"]),
                "outputs": ints(operator["outputs"]),
                "operand_types": [types[index] for index in operator["inputs"] if index != -1],
                "result_types": [types[index] for index in operator["outputs"]],
            }
            for position, operator in enumerate(self._model.operators())
        ]


class InterpreterWithCustomOps(Interpreter):
    """Passes over its registerers, so it runs only the custom ops that Flintlite has."""

    def __init__(self, custom_op_registerers: Sequence[object] | None = None, **options: Any) -> None:
        for registerer in custom_op_registerers or ():
            _log.warning("Flintlite passes over the op registerer %r, and runs its own ops", registerer)
        super().__init__(**options)


class SignatureRunner:
    """One signature of an interpreter, whose variables it shares."""

    def __init__(self, interpreter: Interpreter, signature_key: str) -> None:
        try:
            interpreter._model.check_signature(signature_key)
        except ValueError as cause:
            raise ValueError(f"Invalid signature_key provided: {cause}") from None
        signature = interpreter._model.signatures()[signature_key]
        self._interpreter = interpreter
        self._subgraph_index = signature["subgraph"]
        self._inputs = signature["inputs"]
        self._outputs = signature["outputs"]

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        """Resizes the inputs to fit these arrays, runs, and gives copies of the outputs by name."""
        if len(inputs) != len(self._inputs):
            raise ValueError(f"Invalid number of inputs: got {list(inputs)}, expected {list(self._inputs)}")
        for name in inputs.keys() - self._inputs.keys():
            raise ValueError(f"Invalid Input name ({name}) for SignatureDef, which has {list(self._inputs)}")
        arrays = [(self._inputs[name], values) for name, values in inputs.items()]
        outputs = self._interpreter._session.run(self._subgraph_index, arrays, list(self._outputs.values()))
        return {
            name: values if values.ndim else _scalar(values) for name, values in zip(self._outputs, outputs)
        }

    def get_input_details(self) -> dict[str, Details]:
        """As `Interpreter.get_input_details`, by name."""
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, Details]:
        """As `Interpreter.get_output_details`, by name."""
        return self._details(self._outputs)

    def _details(self, indices: Mapping[str, int]) -> dict[str, Details]:
        describe = self._interpreter._get_tensor_details
        return {name: describe(index, self._subgraph_index) for name, index in indices.items()}


def _scalar(values: NDArray[Any]) -> Any:
    """LiteRT gives a number of rank 0 as a NumPy scalar, but a string as an array."""
    return values if values.dtype == object else values[()]


def _thread_count(num_threads: object, delegates: Sequence[Delegate]) -> int:
    for delegate in delegates:
        name = getattr(delegate, "_name", delegate)
        _log.warning("Flintlite passes over the delegate %r: the model runs on the CPU", name)
    if num_threads is None:
        return _native.accelerator_threads() if delegates else 1
    if not isinstance(num_threads, int):
        raise ValueError(f"type of num_threads should be int, not {type(num_threads).__name__}")
    if num_threads < 1:
        raise ValueError(f"num_threads should >= 1, but is {num_threads}")
    return num_threads


def _open(
    path: str | os.PathLike[str] | None, content: bytes | bytearray | memoryview | None
) -> _native.Model:
    if path and content:
        raise ValueError("Can't both provide `model_path` and `model_content`")
    try:
        if path:
            return _native.Model.open(os.fsdecode(path))
        if content:
            return _native.Model.from_bytes(
                content if isinstance(content, bytes) else bytes(memoryview(content))
            )
    except OSError as cause:
        raise ValueError(f"Could not open {str(path)!r}: {cause}") from None
    except ValueError as cause:
        raise ValueError(f"The model is not a valid Flatbuffer buffer: {cause}") from None
    raise ValueError("`model_path` or `model_content` must be specified.")
