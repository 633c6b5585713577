"""Flintlite runs `.tflite` models.

New code calls `load`. Code for LiteRT imports `flintlite.interpreter` in its place, or calls `install`.
"""

import os

from . import _native
from ._install import install
from ._model import Model, OpTime, TensorSpec, load
from ._text import Conversation

__all__ = ["Conversation", "Model", "OpTime", "TensorSpec", "__version__", "install", "load"]
__version__ = _native.VERSION

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.note_fork)
