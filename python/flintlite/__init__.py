"""Flintlite runs `.tflite` models.

New code calls `load`. Code for LiteRT imports `flintlite.interpreter` in its place, or calls `install`.
"""

from ._install import install
from ._model import Model, OpTime, TensorSpec, load
from ._native import VERSION as __version__

__all__ = ["Model", "OpTime", "TensorSpec", "__version__", "install", "load"]
