"""Compares whole models that LiteRT cannot run with their own frameworks' results.

  micro MODEL...            100 invokes on noise, beside TFLite Micro      pip install tflite-micro
  face PICTURE              MediaPipe's face mesh with attention           pip install mediapipe==0.10.14
  pose MODEL PICTURE CSV    a reference table of Coral's project-posenet

All need `pip install . pillow` from the project's root.
"""

import csv
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

import flintlite

INVOKES = 100
FACE_SIDE = 192
FACE_MODEL = "mediapipe/modules/face_landmark/face_landmark_with_attention.tflite"


def micro(*paths: str) -> None:
    from tflite_micro.python.tflite_micro import runtime

    draw = np.random.default_rng(1)
    for path in paths:
        ours = flintlite.load(path)
        theirs = runtime.Interpreter.from_file(path, arena_size=1 << 22)
        [spec] = ours.inputs.values()
        shape = [length or 1 for length in spec.shape]
        limits = np.iinfo(spec.dtype)
        differences = []
        for _ in range(INVOKES):
            values = draw.integers(limits.min, limits.max, shape, spec.dtype) >> int(draw.integers(8))
            theirs.set_input(values, 0)
            theirs.invoke()
            [result] = ours(values).values()
            differences.append(np.abs(result.astype(float) - theirs.get_output(0)))
        equal = np.mean(np.equal(differences, 0))
        print(
            f"{Path(path).name}: {equal:.1%} of the results are equal, and all within {np.max(differences):g}"
        )


def face_graph(outputs: int) -> str:
    """A MediaPipe graph that only runs the model, and gives each output as a list of floats."""
    ports = range(outputs)
    options = "options { [mediapipe.%sCalculatorOptions.ext] { %s } }"
    ranges = " ".join(f"ranges {{ begin: {port} end: {port + 1} }}" for port in ports)
    nodes = [
        (
            "TensorConverter",
            'input_stream: "IMAGE:image" output_stream: "TENSORS:in"',
            options % ("TensorConverter", "zero_center: false"),
        ),
        ("TfLiteCustomOpResolver", 'output_side_packet: "OP_RESOLVER:ops"', ""),
        (
            "Inference",
            'input_stream: "TENSORS:in" input_side_packet: "OP_RESOLVER:ops" output_stream: "TENSORS:all"',
            options % ("Inference", f'model_path: "{FACE_MODEL}" delegate {{ xnnpack {{}} }}'),
        ),
        (
            "SplitTensorVector",
            'input_stream: "all" ' + " ".join(f'output_stream: "tensor{port}"' for port in ports),
            options % ("SplitVector", ranges),
        ),
    ]
    nodes += [
        ("TensorsToFloats", f'input_stream: "TENSORS:tensor{port}" output_stream: "FLOATS:out{port}"', "")
        for port in ports
    ]
    lines = [f'node {{ calculator: "{name}Calculator" {streams} {rest} }}' for name, streams, rest in nodes]
    return "\n".join(['input_stream: "image"', *(f'output_stream: "out{port}"' for port in ports), *lines])


def face(picture: str) -> None:
    import mediapipe
    from mediapipe.python import resource_util

    packages = Path(mediapipe.__file__).parents[1]
    resource_util.set_resource_dir(str(packages))
    pixels = np.array(Image.open(picture).convert("RGB").resize((FACE_SIDE, FACE_SIDE)))
    ours = flintlite.load(packages / FACE_MODEL)(pixels[None] / np.float32(255))
    graph = mediapipe.CalculatorGraph(graph_config=face_graph(len(ours)))
    theirs = {}
    for port in range(len(ours)):
        graph.observe_output_stream(f"out{port}", lambda name, packet: theirs.update({name: packet}))
    graph.start_run()
    frame = mediapipe.packet_creator.create_image_frame(pixels, image_format=mediapipe.ImageFormat.SRGB)
    graph.add_packet_to_input_stream("image", frame.at(0))
    graph.close()
    for port, (name, values) in enumerate(ours.items()):
        wanted = np.array(mediapipe.packet_getter.get_float_list(theirs[f"out{port}"]))
        print(f"{name}: {values.size} values within {np.abs(values.ravel() - wanted).max():.2g}")


def pose(path: str, picture: str, table: str) -> None:
    model = flintlite.load(path)
    [spec] = model.inputs.values()
    _, height, width, _ = (length or 1 for length in spec.shape)
    pixels = np.array(Image.open(picture).convert("RGB").resize((width, height), Image.Resampling.NEAREST))
    points, scores, _, [count] = model(pixels[None]).values()
    with Path(table).open() as file:
        rows = [
            [float(row[f"keypoint_{key}"]) for key in ("y", "x", "score")] for row in csv.DictReader(file)
        ]
    wanted = np.array(rows).reshape(-1, points.shape[2], 3)
    distances = np.linalg.norm(points[0, : len(wanted)] - wanted[..., :2], axis=-1)
    errors = np.abs(scores[0, : len(wanted)] - wanted[..., 2])
    print(
        f"{count:g} poses for {len(wanted)}; keypoints within {distances.max():.2g} pixels,",
        f"median {np.median(distances):.2g}; scores within {errors.max():.2g}",
    )


COMMANDS: dict[str, Callable[..., None]] = {"micro": micro, "face": face, "pose": pose}
if len(sys.argv) < 3 or sys.argv[1] not in COMMANDS:
    sys.exit(__doc__)
COMMANDS[sys.argv[1]](*sys.argv[2:])
