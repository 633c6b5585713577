"""Fills in the results of the tables in tests/ops/recorded, whose format mod.rs there describes.

Usage: record-answers.py TABLE...   It needs `pip install tensorflow-cpu tflite-micro`.
"""

import inspect
import math
import sys
from functools import partial
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from numpy.typing import NDArray
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.python.framework import op_def_registry
from tflite_micro.python.tflite_micro import runtime

Array = NDArray[Any]
TYPES = {
    "bool": "bool",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "u32": "uint32",
    "u64": "uint64",
    "f16": "float16",
    "f32": "float32",
    "c64": "complex64",
    "str": "object",
}


def is_tensor(word: str) -> bool:
    return word.split("=")[0].endswith("]")


def parse_tensor(position: int, word: str) -> Array:
    name, rest = word.split("[", 1)
    lengths, text = rest.split("]", 1)
    shape = [int(length) for length in lengths.split(",") if length]
    count = math.prod(shape) * (2 if name == "c64" else 1)
    if name == "str":
        return np.array(text[1:].replace("␣", " ").split("|")[:count], object).reshape(shape)
    if text:
        values = np.array([float(value) for value in text[1:].split(",") if value])
    else:
        values = ((np.arange(count) * 7 + position * 5 + 3) % 11 - 5) / (4 if name[0] in "fc" else 1)
    if name == "c64":
        return values.astype("float32").view("complex64").reshape(shape)
    return (values > 0 if name == "bool" else values).astype(TYPES[name]).reshape(shape)


def show(array: Array, digits: int) -> str:
    name = next(name for name, dtype in TYPES.items() if array.dtype == dtype)
    flat = array.reshape(-1).view("float32") if name == "c64" else array.reshape(-1)
    if name == "str":
        text = b"|".join(flat).decode().replace(" ", "␣")
    else:
        text = ",".join(f"{value:.{digits}g}" if name[0] in "fc" else str(int(value)) for value in flat)
    return f"{name}[{','.join(map(str, array.shape))}]={text}"


def parse_attribute(text: str) -> Any:
    if text.startswith("(") and text.endswith(")") and "|" not in text:
        return [parse_attribute(item) for item in text[1:-1].split(",")]
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return {"true": True, "false": False}.get(text, text.replace("␣", " "))


def run_tensorflow(op: str, attributes: dict[str, Any], inputs: list[Array]) -> list[Array]:
    arguments = op_def_registry.get(op).input_arg
    listed = len(inputs) - len(arguments) + 1
    named = {}
    for argument in arguments:
        count = listed if argument.number_attr else 1
        taken, inputs = [tf.constant(value) for value in inputs[:count]], inputs[count:]
        named[argument.name] = taken if argument.number_attr else taken[0]
    # Python has other names for a few inputs, but keeps their order.
    function = getattr(tf.raw_ops, op)
    names = list(inspect.signature(function).parameters)
    call = partial(function, **dict(zip(names, named.values(), strict=False)), **attributes)
    # Only XLA has every convolution on a CPU.
    needs_xla = op.startswith("Conv2D") and ("dilations" in attributes or "data_format" in attributes)
    results = tf.function(lambda: call(), jit_compile=True, autograph=False)() if needs_xla else call()
    return [
        np.asarray(result.numpy(), object if result.dtype == tf.string else None)
        for result in tf.nest.flatten(results)
    ]


def run_micro(
    op: str, options: dict[str, Any], calls: list[list[Array]], like: list[Array]
) -> list[list[Array]]:
    graph = schema.SubGraphT()
    graph.tensors = []
    for array in calls[0] + like:
        tensor = schema.TensorT()
        tensor.shape = list(array.shape)
        tensor.type = getattr(schema.TensorType, array.dtype.name.upper())
        graph.tensors.append(tensor)
    operator = schema.OperatorT()
    graph.inputs = operator.inputs = list(range(len(calls[0])))
    graph.outputs = operator.outputs = list(range(len(calls[0]), len(graph.tensors)))
    operator.customOptions = list(flexbuffers.Dumps(options))
    graph.operators = [operator]
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    code.customCode = op
    model = schema.ModelT()
    model.version, model.subgraphs, model.operatorCodes, model.buffers = (
        3,
        [graph],
        [code],
        [schema.BufferT()],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = runtime.Interpreter.from_bytes(bytes(builder.Output()), arena_size=1 << 16)
    results = []
    for inputs in calls:
        for index, array in enumerate(inputs):
            interpreter.set_input(np.asarray(array), index)
        interpreter.invoke()
        outputs = [np.array(interpreter.get_output(index)) for index in range(len(like))]
        # A frame that is marked as not valid holds stale memory there, and zeros here.
        is_stale = outputs[-1].dtype == bool and not outputs[-1]
        results.append([np.zeros_like(output) for output in outputs] if is_stale else outputs)
    return results


def record(line: str) -> str:
    if not line or line.startswith("#") or " ! " in line:
        return line
    op, rest = line.split(" ", 1)
    calls = [call.split("->")[0].split() for call in rest.split(" ; ")]
    pairs = (word.split("=", 1) for word in calls[0] if not is_tensor(word))
    attributes = {name: parse_attribute(value) for name, value in pairs}
    inputs = [[parse_tensor(*item) for item in enumerate(filter(is_tensor, call))] for call in calls]
    if op.startswith("Flex"):
        results = [run_tensorflow(op.removeprefix("Flex"), attributes, call) for call in inputs]
    else:
        like = [parse_tensor(0, word) for word in rest.split(" ; ")[0].split("->")[1].split()]
        results = run_micro(op, attributes, inputs, like)
    # Nine digits keep every bit of a float32.
    exact = partial(show, digits=7 if op.startswith("Flex") else 9)
    shown = (" ".join([*call, "->", *map(exact, found)]) for call, found in zip(calls, results, strict=True))
    return f"{op} {' ; '.join(shown)}"


for table in map(Path, sys.argv[1:]):
    table.write_text("".join(record(line) + "\n" for line in table.read_text("utf-8").splitlines()), "utf-8")
