"""What both APIs share: a native interpreter, at which threads take turns."""

from __future__ import annotations

import os
import threading
import weakref
from _signal import SIGINT, default_int_handler, getsignal  # `signal.getsignal` takes microseconds.
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from . import _native


class Session:
    """Hold `lock` to use `native`. It is Python's own, so that Ctrl-C can end a wait for it."""

    def __init__(self, native: _native.Session) -> None:
        self.native = native
        self.lock = threading.RLock()
        _sessions.add(self)

    def allocate(self, subgraph: int) -> None:
        with self.lock:
            self.native.allocate(subgraph, _ctrl_c_raises())

    def invoke(self, subgraph: int) -> None:
        with self.lock:
            self.native.invoke(subgraph, _ctrl_c_raises())

    def run(
        self, subgraph: int, inputs: Mapping[int, NDArray[Any]], outputs: Mapping[str, int]
    ) -> dict[str, NDArray[Any]]:
        """Resizes, sets, invokes and reads, all in one turn."""
        native = self.native
        interruptible = _ctrl_c_raises()
        with self.lock:
            for index, values in inputs.items():
                native.resize(subgraph, index, values.shape)
            native.allocate(subgraph, interruptible)
            for index, values in inputs.items():
                native.set(subgraph, index, values)
            native.invoke(subgraph, interruptible)
            return {name: native.get(subgraph, index) for name, index in outputs.items()}


def _ctrl_c_raises() -> bool:
    """Whether Ctrl-C would end this call anyway. A program's own handler may want the invoke to finish."""
    return getsignal(SIGINT) is default_int_handler and threading.get_ident() == threading.main_thread().ident


def _renew_locks() -> None:
    """A thread that held one does not exist in a forked child."""
    for session in _sessions:
        session.lock = threading.RLock()


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)
