"""Standing in for LiteRT's modules."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import interpreter

_PACKAGES = ("ai_edge_litert", "tflite_runtime")
# The release whose API this is, as the C library gives it.
_VERSION = "2.19.0+flintlite"


def install(*, preserve_all_tensors: bool = False) -> None:
    """Makes `ai_edge_litert.interpreter` and `tflite_runtime.interpreter` import `flintlite.interpreter`.

    Call it before the code that imports them. Where LiteRT is installed, its other modules stay as they are.
    `preserve_all_tensors` is for code that reads intermediate tensors without asking to keep them.
    """
    interpreter.Interpreter._always_preserves = preserve_all_tensors
    for name in _PACKAGES:
        sys.modules[f"{name}.interpreter"] = interpreter
        vars(_package(name))["interpreter"] = interpreter


def _package(name: str) -> ModuleType:
    if name in sys.modules or importlib.util.find_spec(name):
        return importlib.import_module(name)
    package = sys.modules[name] = importlib.util.module_from_spec(ModuleSpec(name, None, is_package=True))
    vars(package)["__version__"] = _VERSION
    return package
