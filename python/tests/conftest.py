"""The models, which ffi/tests/models.rs describes and writes."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
Models = Callable[[str], Path]


@pytest.fixture(scope="session")
def models(tmp_path_factory: pytest.TempPathFactory) -> Models:
    folder = tmp_path_factory.mktemp("models")
    command = ["cargo", "run", "-q", "-p", "flintlite-ffi", "--example", "test-models", "--", str(folder)]
    subprocess.run(command, cwd=ROOT, check=True)
    return lambda name: folder / f"{name}.tflite"
