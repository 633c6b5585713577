"""The short API."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import ROOT, Models

import flintlite


def test_the_readmes_lines_name_the_cat() -> None:
    (lines,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text())
    assert "cat" in subprocess.check_output([sys.executable, "-c", lines], cwd=ROOT, text=True)


def test_the_command_is_installed() -> None:
    command = str(Path(sys.executable).with_name("flintlite"))
    arguments = ["run", "models/resnet18.tflite", "models/cat.jpg"]
    assert "cat" in subprocess.check_output([command, *arguments], cwd=ROOT, text=True)
    assert subprocess.run([command, "--no-such-flag"], capture_output=True).returncode == 2


def test_dynamic_axes_are_resized(models: Models) -> None:
    model = flintlite.load(models("offset").read_bytes())
    assert model.inputs == {"x": flintlite.TensorSpec(np.dtype("float32"), (None, 2))}
    first = model(x=[[1, 2]])
    assert model(np.zeros((2, 2)))["y"].tolist() == [[10, 20]] * 2
    assert first["y"].tolist() == [[11, 22]]
    with pytest.raises(ValueError, match=r"'x' has shape \(None, 2\), not \(1, 1\)"):
        model([[1]])


def test_each_input_is_given_once(models: Models) -> None:
    model = flintlite.load(models("offset"))
    x = [[1, 2]]
    for in_order, names in (([], []), ([x, x], []), ([x], ["x"]), ([], ["other"])):
        with pytest.raises(TypeError, match=r"takes \['x'\]"):
            model(*in_order, **dict.fromkeys(names, x))


def test_only_conversions_that_keep_the_meaning_are_made(models: Models) -> None:
    model = flintlite.load(models("swap_rows"))
    inputs: dict[str, Any] = {name: np.zeros((2, 2), spec.dtype) for name, spec in model.inputs.items()}
    assert model(**{**inputs, "uint8": [[1, 2], [3, 255]]})["uint8"].tolist() == [[3, 255], [1, 2]]
    with pytest.raises(ValueError, match="cannot hold -1 to 3"):
        model(**{**inputs, "uint8": [[1, 2], [3, -1]]})
    with pytest.raises(TypeError, match=r"scale 0\.5 and zero point 3"):
        model(**{**inputs, "uint8": np.ones((2, 2))})


def test_one_of_several_signatures_must_be_chosen(models: Models) -> None:
    model = flintlite.load(models("signatures"))
    assert model.signatures == ["offset", "pick"]
    assert model.signature("pick")(list=[b"a", b"b\0"], at=[1])["result"].tolist() == [b"b\0"]
    with pytest.raises(ValueError, match="several signatures"):
        model([[1, 2]])
    with pytest.raises(ValueError, match='no signature "other"'):
        flintlite.load(models("signatures"), signature="other")


def test_state_lasts_until_it_is_reset(models: Models) -> None:
    model = flintlite.load(models("total"))
    assert [model([[2]])["sum"].item() for _ in range(3)] == [2, 4, 6]
    model.reset()
    assert model([[1]])["sum"].item() == 1


def test_a_profile_lists_the_ops(models: Models) -> None:
    model = flintlite.load(models("positions"), profile=True)
    with pytest.raises(RuntimeError, match="no profile"):
        model.profile()
    assert model([False, True, True])["positions"].tolist() == [[1], [2]]
    assert [(row.op, row.steps) for row in model.profile()] == [("WHERE", 1)]
    assert model([False] * 3)["positions"].shape == (0, 1)


def test_failures_name_their_cause(models: Models) -> None:
    with pytest.raises(FileNotFoundError):
        flintlite.load(models("absent"))
    model = flintlite.load(models("offset"), max_memory=65536)
    with pytest.raises(RuntimeError, match="limit of 65536"):
        model(np.zeros((1 << 16, 2)))
    assert model([[1, 2]])["y"].tolist() == [[11, 22]]
