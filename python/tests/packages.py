"""Runs unmodified packages on `tflite_runtime` and through `flintlite.install`, and compares the results.

scripts/test-python-packages.sh installs what it needs.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import distribution
from typing import Any

import numpy as np

import flintlite

TOLERANCE = 1e-3


def wake_word(clip: str) -> dict[str, Any]:
    from openwakeword.model import Model

    # openwakeword downloads its models, and this package holds the same ones.
    folder = distribution("pyopen-wakeword").locate_file("pyopen_wakeword/models")
    np.random.seed(0)
    model = Model(
        [f"{folder}/alexa.tflite"],
        melspec_model_path=f"{folder}/melspectrogram.tflite",
        embedding_model_path=f"{folder}/embedding_model.tflite",
    )
    return {"openwakeword scores": [frame["alexa"] for frame in model.predict_clip(clip)]}


def birds() -> dict[str, Any]:
    from birdnetlib.analyzer import Analyzer

    seconds = np.arange(3 * 48000) / 48000
    warble = np.sin(2 * np.pi * 3000 * seconds + 90 * np.sin(2 * np.pi * 9 * seconds))
    song = (0.3 * warble + np.random.default_rng(0).normal(0, 0.01, len(warble))).astype(np.float32)
    analyzer = Analyzer()
    return {
        "birdnetlib scores": analyzer.predict(song),
        "birdnetlib embeddings": analyzer._return_embeddings(song[None]),
    }


def results(clip: str, installed: bool) -> dict[str, Any]:
    if installed:
        flintlite.install(preserve_all_tensors=True)
    found = {**wake_word(clip), **birds()}
    assert (sys.modules["tflite_runtime.interpreter"].__name__ == "flintlite.interpreter") == installed
    return found


def main() -> int:
    sides = []
    for installed in (False, True):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            sides.append(process.submit(results, sys.argv[1], installed).result())
    theirs, ours = sides
    errors = []
    for name, expected in theirs.items():
        largest = np.abs(expected).max()
        errors.append(np.abs(np.subtract(ours[name], expected)).max() / largest)
        print(f"{name}: the largest is {largest:.4g}, and they differ by {errors[-1]:.1e} of that")
    return 0 if all(error < TOLERANCE for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
