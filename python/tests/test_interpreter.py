"""LiteRT's API."""

import gc
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import Models

from flintlite.interpreter import Interpreter, load_delegate


def allocated(path: Path, **options: Any) -> Interpreter:
    interpreter = Interpreter(path, **options)
    interpreter.allocate_tensors()
    return interpreter


def floats(values: Any) -> Any:
    return np.array(values, np.float32)


def offset_of(interpreter: Interpreter, values: Any) -> Any:
    interpreter.set_tensor(0, floats(values))
    interpreter.invoke()
    return interpreter.get_tensor(2).tolist()


def test_a_model_loads_from_any_buffer(models: Models) -> None:
    content = models("offset").read_bytes()
    changing = bytearray(content)
    buffers: list[Any] = [content, changing, memoryview(b"." + content)[1:]]
    interpreters = [Interpreter(model_content=buffer) for buffer in buffers]
    changing[:] = bytes(len(content))
    for interpreter in interpreters:
        interpreter.allocate_tensors()
        assert offset_of(interpreter, [[1, 2]]) == [[11, 22]]


def test_bad_models_and_options_are_value_errors(models: Models) -> None:
    path = models("offset")
    cases: dict[str, dict[str, Any]] = {
        "Could not open": {"model_path": models("absent")},
        "The model is not a valid": {"model_content": path.read_bytes()[:99]},
        "`model_path` or": {},
        "Can't both": {"model_path": path, "model_content": b"x"},
        "num_threads should": {"model_path": path, "num_threads": 0},
        "type of num_threads": {"model_path": path, "num_threads": 2.0},
    }
    for start, arguments in cases.items():
        with pytest.raises(ValueError, match=f"^{start}"):
            Interpreter(**arguments)


def test_a_model_with_an_unknown_op_is_described_but_not_allocated(models: Models) -> None:
    interpreter = Interpreter(models("custom_ints"))
    assert interpreter.get_input_details()[0]["shape"].tolist() == [2]
    assert [op["op_name"] for op in interpreter._get_ops_details()] == ["Mine"]
    with pytest.raises(RuntimeError, match=r"(?s)^Encountered unresolved custom op.*Mine"):
        interpreter.allocate_tensors()


def test_details_follow_a_resize(models: Models) -> None:
    interpreter = allocated(models("offset"))
    interpreter.resize_tensor_input(0, [1, 2])
    interpreter.invoke()
    interpreter.resize_tensor_input(0, [2, 2], strict=True)
    interpreter.resize_tensor_input(2, [2, 2])
    with pytest.raises(RuntimeError, match=r"^Invoke called on model that is not ready"):
        interpreter.invoke()
    interpreter.allocate_tensors()
    assert interpreter.get_input_details()[0]["shape_signature"].tolist() == [-1, 2]
    assert interpreter.get_output_details()[0]["shape"].tolist() == [2, 2]
    assert offset_of(interpreter, np.asfortranarray([[1, 2], [3, 4]])) == [[11, 22], [13, 24]]

    for shape, strict in (([1, 3], True), ([2], True), ([-1, 2], False)):
        with pytest.raises(RuntimeError, match=r"^Attempting to resize"):
            interpreter.resize_tensor_input(0, shape, strict)
    interpreter.resize_tensor_input(0, [0, 2])
    interpreter.allocate_tensors()
    assert offset_of(interpreter, np.zeros((0, 2))) == []


def test_values_that_do_not_fit_are_refused(models: Models) -> None:
    interpreter = Interpreter(models("offset"))
    with pytest.raises(ValueError, match=r"^Cannot set tensor: Tensor is unallocated"):
        interpreter.set_tensor(0, floats([[1, 2]]))
    with pytest.raises(ValueError, match=r"^Tensor data is null"):
        interpreter.get_tensor(2)
    interpreter.allocate_tensors()
    cases: list[tuple[int, Any, str]] = [
        (0, [[1.0, 2.0]], "Cannot set tensor: Got value of type FLOAT64 but expected type FLOAT32"),
        (0, np.zeros((1, 2), ">f4"), "Cannot set tensor: Got value of type"),
        (0, floats([1, 2]), "Cannot set tensor: Dimension mismatch"),
        (1, floats([1, 2]), "Cannot set tensor: tensor 1 is no input"),
        (3, floats([1, 2]), "Invalid tensor index 3"),
        (-1, floats([1, 2]), "Invalid tensor index -1"),
    ]
    for index, value, start in cases:
        with pytest.raises(ValueError, match=f"^{start}"):
            interpreter.set_tensor(index, value)


def test_each_type_goes_in_and_comes_out(models: Models) -> None:
    interpreter = allocated(models("swap_rows"))
    inputs = []
    for details in interpreter.get_input_details():
        numbers = np.array([[0, 1], [2, 3]])
        strings = np.array([[b"", b"a\0"], [b"\xff", "\u00e9".encode()]], object)
        inputs.append(strings if details["dtype"] is np.bytes_ else numbers.astype(details["dtype"]))
        interpreter.set_tensor(details["index"], inputs[-1])
    interpreter.invoke()
    for details, given in zip(interpreter.get_output_details(), inputs):
        result = interpreter.get_tensor(details["index"])
        assert result.dtype == given.dtype
        assert result.tolist() == given[::-1].tolist()
    assert interpreter.get_input_details()[2]["quantization"] == (0.5, 3)


def test_types_that_numpy_lacks_are_widened(models: Models) -> None:
    interpreter = allocated(models("narrow"))
    interpreter.set_tensor(0, np.array([-8, 7, -1], np.int8))
    interpreter.set_tensor(1, floats([1.5, -2, 257]))
    interpreter.invoke()
    assert interpreter.get_tensor(0).tolist() == [-8, 7, -1]
    assert interpreter.get_tensor(1).tolist() == [1.5, -2, 256]
    with pytest.raises(ValueError, match="does not fit int4"):
        interpreter.set_tensor(0, np.array([8, 0, 0], np.int8))
    with pytest.raises(ValueError, match="cannot view int4"):
        interpreter.tensor(0)()


def test_an_intermediate_tensor_needs_its_option(models: Models) -> None:
    with pytest.raises(ValueError, match="experimental_preserve_all_tensors=True"):
        offset_of(allocated(models("chain")), [[1, 2]])
    preserving = allocated(models("chain"), experimental_preserve_all_tensors=True)
    assert offset_of(preserving, [[1, 2]]) == [[11, 22]]
    assert preserving.get_tensor(3).tolist() == [[-11, -22]]


def test_a_view_holds_its_interpreter_still(models: Models) -> None:
    interpreter = allocated(models("signatures"))
    x = interpreter.tensor(0)
    x()[0] = [1, 2]
    interpreter.set_tensor(0, x())
    interpreter.invoke()
    row = interpreter.tensor(2)()[0]
    runner = interpreter.get_signature_runner("offset")
    with pytest.raises(RuntimeError, match=r"^There is at least 1 reference"):
        interpreter.invoke()
    with pytest.raises(RuntimeError, match=r"^There is at least 1 reference"):
        interpreter.resize_tensor_input(0, [9, 2])
    with pytest.raises(RuntimeError, match=r"^There is at least 1 reference"):
        runner(value=floats([[0, 0]] * 9))
    del interpreter, runner, x
    gc.collect()
    assert row.tolist() == [11, 22]


def test_a_constants_view_is_read_only(models: Models) -> None:
    constant = Interpreter(models("offset")).tensor(1)()
    assert constant.tolist() == [10, 20]
    with pytest.raises(ValueError, match="WRITEABLE"):
        constant.setflags(write=True)


def test_signatures_resize_by_themselves(models: Models) -> None:
    interpreter = Interpreter(models("signatures"))
    assert interpreter.get_signature_list()["pick"] == {"inputs": ["at", "list"], "outputs": ["result"]}
    pick = interpreter.get_signature_runner("pick")
    picked = pick(list=np.array(["a", "\u00e9", "c"]), at=np.array([1, 0], np.int32))
    assert picked["result"].tolist() == ["\u00e9".encode(), b"a"]
    assert pick.get_input_details()["list"]["shape"].tolist() == [3]
    with pytest.raises(RuntimeError, match="GATHER"):
        pick(list=np.array(["a"]), at=np.array([1], np.int32))
    with pytest.raises(ValueError, match=r"^Invalid Input name \(other\)"):
        pick(list=np.array(["a"]), other=0)
    with pytest.raises(ValueError, match=r"^SignatureDef signature_key is None"):
        interpreter.get_signature_runner()


def test_state_lasts_until_it_is_reset(models: Models) -> None:
    interpreter = allocated(models("total"))
    output = interpreter.get_output_details()[0]["index"]
    interpreter.set_tensor(0, floats([[2]]))
    interpreter.invoke()
    interpreter.invoke()
    assert interpreter.get_tensor(output).item() == 4
    interpreter.reset_all_variables()
    interpreter.invoke()
    assert interpreter.get_tensor(output).item() == 2


def test_a_delegate_is_passed_over(models: Models, tmp_path: Path, caplog: pytest.LogCaptureFixture) -> None:
    def library(symbol: str) -> str:
        path = str(tmp_path / f"{symbol}.so")
        subprocess.run(
            ["cc", "-shared", "-xc", "-", "-o", path], input=f"int {symbol};", text=True, check=True
        )
        return path

    delegate = load_delegate(library("tflite_plugin_create_delegate"), {"device": "npu"})
    assert offset_of(allocated(models("offset"), experimental_delegates=[delegate]), [[1, 2]]) == [[11, 22]]
    assert "passes over the delegate" in caplog.text
    with pytest.raises(ValueError, match=r"^Failed to load delegate"):
        load_delegate(library("edgetpu_create_delegate"))
    with pytest.raises(OSError, match=r"absent\.so"):
        load_delegate(str(tmp_path / "absent.so"))


def test_install_stands_in_and_leaves_other_modules(models: Models, tmp_path: Path) -> None:
    package = tmp_path / "ai_edge_litert"
    package.mkdir()
    for name, text in {"__init__": "", "interpreter": "raise ImportError", "schema": "x = 1"}.items():
        (package / f"{name}.py").write_text(text)
    program = """
import flintlite, importlib.util, sys
flintlite.install()
flintlite.install(preserve_all_tensors=True)
import ai_edge_litert.schema, tflite_runtime.interpreter as tflite
from ai_edge_litert import interpreter
assert tflite is interpreter is flintlite.interpreter and ai_edge_litert.schema.x == 1
assert importlib.util.find_spec("tflite_runtime")
chain = tflite.Interpreter(sys.argv[1])
chain.allocate_tensors()
chain.invoke()
assert chain.get_tensor(2).tolist() == [[10, 20]]
"""
    subprocess.run([sys.executable, "-c", program, models("chain")], cwd=tmp_path, check=True)
