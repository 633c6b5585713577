from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

VERSION: str

def accelerator_threads() -> int:
    """One for each big core, up to four."""

def note_fork() -> None:
    """Must be called in each forked child."""

def command(arguments: list[str]) -> int:
    """Runs the `flintlite` command, whose name comes first, and gives its exit code."""

@type_check_only
class Signature(TypedDict):
    """Tensor indices, in order of name."""

    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]

@type_check_only
class Operator(TypedDict):
    name: str
    inputs: list[int]  # -1 for one that is omitted
    outputs: list[int]

@type_check_only
class Affine(TypedDict):
    scales: list[float]
    zero_points: list[int]
    axis: int

@type_check_only
class Blocks(TypedDict):
    scales: NDArray[Any] | None
    zero_points: NDArray[Any] | None
    size: int

@type_check_only
class Sparsity(TypedDict):
    traversal_order: list[int]
    block_map: list[int] | None
    levels: list[int | tuple[list[int], list[int]]]  # a dense length, or segments and indices

@type_check_only
class Tensor(TypedDict):
    name: str
    dtype: np.dtype[Any]
    shape: list[int]
    shape_signature: list[int]  # empty if the file has none
    affine: Affine | None
    blocks: Blocks | None
    sparsity: Sparsity | None

@final
class Model:
    """A checked file. Inputs, outputs and operators are the main subgraph's."""

    @staticmethod
    def open(path: str) -> Model: ...
    @staticmethod
    def from_bytes(bytes: bytes) -> Model: ...
    def subgraph_count(self) -> int: ...
    def tensor_count(self, subgraph: int) -> int: ...
    def inputs(self) -> list[int]: ...
    def outputs(self) -> list[int]: ...
    def signatures(self) -> dict[str, Signature]: ...
    def check_signature(self, key: str) -> None:
        """Raises ValueError, with the reason, unless the model can run this signature."""
    def operators(self) -> list[Operator]: ...
    def tensor(self, subgraph: int, index: int) -> Tensor: ...

@final
class Session:
    """An interpreter, at which threads take turns. A method without `subgraph` is for the main one."""

    def __new__(
        cls,
        model: Model,
        *,
        threads: int,
        keep_all: bool = False,
        profile: bool = False,
        max_memory: int | None = None,
        checkpoint_folder: str | Path | None = None,
        allow_f16: bool = False,
    ) -> Session: ...
    def shape(self, subgraph: int, index: int) -> list[int] | None:
        """None where only the file's shape is known."""
    def resize(self, index: int, shape: Sequence[int]) -> None: ...
    def allocate(self) -> None: ...
    def invoke(self) -> None: ...
    def set(self, index: int, value: ArrayLike) -> None: ...
    def run(
        self, subgraph: int, inputs: Sequence[tuple[int, ArrayLike]], outputs: list[int]
    ) -> list[NDArray[Any]]:
        """Resizes, sets, invokes and reads, all in one turn."""
    def get(self, subgraph: int, index: int) -> NDArray[Any]: ...
    def view(self, index: int) -> NDArray[Any]: ...
    def reset_variables(self) -> None: ...
    def profile(self, subgraph: int) -> list[tuple[str, float]]:
        """Each step's op and seconds, in the last invoke."""

@final
class Conversation:
    def __new__(cls, path: str, settings: dict[str, object]) -> Conversation: ...
    def reply(self, text: str, raw: bool, on_piece: Callable[[str], object] | None) -> str: ...
    def messages(self) -> list[tuple[str, str]]: ...
