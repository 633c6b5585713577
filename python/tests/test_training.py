"""On-device training. scripts/make-training-model.py writes the model, and its losses in TensorFlow."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from conftest import ROOT

import flintlite

MODEL = ROOT / "tests/ops/flex/training.tflite"
IMAGES = (np.arange(6 * 12 * 12) ** 2 % 251 / 125 - 1).reshape(6, 12, 12, 1)
LABELS = np.arange(6) % 3


def train(model: flintlite.Model, steps: int) -> list[float]:
    step = model.signature("train")
    return [float(step(images=IMAGES, labels=LABELS)["loss"]) for _ in range(steps)]


def resume(folder: Path) -> list[float]:
    model = flintlite.load(MODEL, checkpoint_folder=folder)
    model.signature("restore")(path="weights")
    return train(model, 3)


def test_a_new_process_goes_on_from_a_checkpoint(tmp_path: Path) -> None:
    model = flintlite.load(MODEL, checkpoint_folder=tmp_path)
    wanted = np.loadtxt(MODEL.with_name("training-losses.txt"))
    np.testing.assert_allclose(train(model, 50), wanted, atol=1e-4)
    model.signature("save")(path="weights")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        assert process.submit(resume, tmp_path).result() == train(model, 3)
