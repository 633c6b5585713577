#!/usr/bin/env python3
"""Compares Flintlite with LiteRT and XNNPACK on your own models.

It needs Linux, and `pip install . ai-edge-litert` from the project's root.
Each side runs in fresh processes, on the same inputs. A ratio above 1 means that Flintlite is ahead.
  speed    the median time of a warm invoke; the sides take turns, so that both meet the same noise
  start    from the model's path to its first result, with the library loaded; the best of several processes
  memory   the private memory that the process has gained after its warm runs, counted as at least 0.25 MB
  outputs  the largest difference between the two, as a share of the output's largest value

Both sides are called from Python, which adds microseconds: ratios for models under 0.05 ms mean little.
With --signature, each side's time includes copying the inputs and outputs.
Outputs that pick among near ties, such as a detector's boxes, may differ on random inputs: give real ones.
"""

import argparse
import ctypes
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, ClassVar

import numpy as np
from ai_edge_litert import interpreter as litert
from numpy.typing import NDArray

import flintlite.interpreter

Arrays = dict[str, NDArray[Any]]

STARTS = 3
TURNS = 9
TURN_SECONDS = 0.1
# Lets the other side's threads stop spinning.
PAUSE_SECONDS = 0.03
LEAST_MB = 0.25


@dataclass
class Job:
    model: Path
    threads: int
    signature: str | None
    # By name in the signature, or without one by position.
    inputs: Arrays


class Side:
    """One runtime's interpreter, ready for a job."""

    def __init__(self, kind: type[Any], job: Job) -> None:
        self.job = job
        self.interpreter = kind(str(job.model), num_threads=job.threads)
        self.runner = self.interpreter.get_signature_runner(job.signature) if job.signature else None
        self.outputs: Arrays = {}
        self.inputs: dict[int, NDArray[Any]] = {}
        if not self.runner:
            for position, details in enumerate(self.interpreter.get_input_details()):
                values = self.inputs[details["index"]] = job.inputs[str(position)]
                self.interpreter.resize_tensor_input(details["index"], values.shape)
            self.interpreter.allocate_tensors()

    def feed(self) -> None:
        for index, values in self.inputs.items():
            self.interpreter.set_tensor(index, values)

    def invoke(self) -> None:
        if self.runner:
            self.outputs = self.runner(**self.job.inputs)
        else:
            self.interpreter.invoke()

    def results(self) -> Arrays:
        if self.runner:
            return self.outputs
        outputs = enumerate(self.interpreter.get_output_details())
        return {str(position): self.interpreter.get_tensor(details["index"]) for position, details in outputs}


def largest_difference(ours: Arrays, theirs: Arrays) -> float:
    worst = 0.0
    for name, expected in theirs.items():
        if ours[name].shape != expected.shape:
            return float("inf")
        if expected.dtype.kind in "biufc" and expected.size:
            a, b = (np.nan_to_num(values).astype(np.complex128) for values in (ours[name], expected))
            worst = max(worst, float(np.abs(a - b).max() / (np.abs(b).max() or 1)))
    return worst


KINDS: list[type[Any]] = [flintlite.interpreter.Interpreter, litert.Interpreter]


class Worker:
    """What runs in one side's process."""

    side: ClassVar[Side]
    idle_mb: ClassVar[float]

    @classmethod
    def start(cls, kind: type[Any], job: Job) -> float:
        # Pages that Python has freed would otherwise be reused without being counted.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
        cls.idle_mb, started = private_mb(), time.perf_counter()
        cls.side = Side(kind, job)
        cls.side.feed()
        cls.side.invoke()
        return (time.perf_counter() - started) * 1e3

    @classmethod
    def turn(cls) -> float:
        times: list[float] = []
        end = time.perf_counter() + TURN_SECONDS
        while len(times) < 3 or time.perf_counter() < end:
            # LiteRT may overwrite its inputs.
            cls.side.feed()
            started = time.perf_counter()
            cls.side.invoke()
            times.append(time.perf_counter() - started)
        return median(times) * 1e3

    @classmethod
    def gained_mb(cls) -> float:
        return max(private_mb() - cls.idle_mb, LEAST_MB)

    @classmethod
    def results(cls) -> Arrays:
        return cls.side.results()


def private_mb() -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return (
        sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon", "RssShmem"))) * 1024 / 1e6
    )


def make_inputs(model: Path, signature: str | None, given: Path | None) -> Arrays:
    """Arrays from the .npz file, by name or as arr_0 and so on; seeded random values for the rest."""
    interpreter, generator = flintlite.interpreter.Interpreter(model), np.random.default_rng(0)
    if signature:
        details = interpreter.get_signature_runner(signature).get_input_details()
    else:
        details = {str(position): detail for position, detail in enumerate(interpreter.get_input_details())}
    aliases = {name: {name, detail["name"], f"arr_{name}"} for name, detail in details.items()}
    if not signature:
        for key in interpreter.get_signature_list():
            for alias, named in interpreter.get_signature_runner(key).get_input_details().items():
                for name, detail in details.items():
                    if (detail["index"], detail["name"]) == (named["index"], named["name"]):
                        aliases[name].add(alias)
    supplied, inputs = dict(np.load(given)) if given else {}, {}
    for name, detail in details.items():
        dtype: np.dtype[Any] = np.dtype(detail["dtype"])
        shape = tuple(detail["shape"])
        if dtype.kind not in "biufc":
            raise ValueError(f"input {detail['name']!r} is not numeric")
        if found := aliases[name] & supplied.keys():
            values = supplied.pop(found.pop())
        elif dtype.kind == "f":
            values = generator.uniform(-1, 1, shape)
        elif dtype.kind in "iu" and dtype.itemsize <= 2:
            values = generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        else:
            # Wide integers are mostly indices, for which only 0 is sure to be valid.
            values = np.zeros(shape, dtype)
        inputs[name] = np.asarray(values).astype(dtype, order="C", casting="same_kind")
    if supplied:
        raise ValueError(f"{given} holds {list(supplied)}, but the inputs are {list(details)}")
    return inputs


def measure(job: Job) -> tuple[list[list[float]], float]:
    """Speed, start and memory, each for Flintlite and then LiteRT; and how far their outputs differ."""
    starts, context = [], multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        for _ in range(STARTS):
            stack.close()
            sides = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in range(2)]
            kinds = zip(sides, KINDS, strict=True)
            starts.append([side.submit(Worker.start, kind, job).result() for side, kind in kinds])
            # Outputs are compared in the first processes, whose memory is not measured.
            if len(starts) == 1:
                difference = largest_difference(*(side.submit(Worker.results).result() for side in sides))
        turns = []
        for side in sides * TURNS:
            time.sleep(PAUSE_SECONDS)
            turns.append(side.submit(Worker.turn).result())
        memory = [side.submit(Worker.gained_mb).result() for side in sides]
    speed = [median(turns[0::2]), median(turns[1::2])]
    return [speed, [min(times) for times in zip(*starts, strict=True)], memory], difference


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", metavar="MODEL", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--signature", help="default: the main subgraph")
    parser.add_argument("--inputs", metavar="FILE.npz", type=Path, help="default: random values")
    arguments = parser.parse_args()

    names = [model.name if model.name.isprintable() else ascii(model.name) for model in arguments.models]
    width, ratios = max(map(len, [*names, "geometric mean"])), []
    print(f"{'':{width}}{'speed (ms)':>27}{'start (ms)':>27}{'memory (MB)':>27}")
    print(f"{'model':{width}}" + f"{'Flintlite':>11}{'LiteRT':>9}{'ratio':>7}" * 3 + "  outputs", flush=True)
    for model, name in zip(arguments.models, names, strict=True):
        try:
            inputs = make_inputs(model, arguments.signature, arguments.inputs)
            job = Job(model, arguments.threads, arguments.signature, inputs)
            figures, difference = measure(job)
        except (BrokenProcessPool, OSError, RuntimeError, TypeError, ValueError) as error:
            print(f"error: {name}: {str(error).strip()!r}", file=sys.stderr)
            continue
        ratios.append([theirs / ours for ours, theirs in figures])
        cells = "".join(f"{ours:11.3f}{theirs:9.3f}{theirs / ours:7.2f}" for ours, theirs in figures)
        print(f"{name:{width}}{cells}  {difference:7.1e}", flush=True)
    if len(ratios) > 1:
        means = (geometric_mean(column) for column in zip(*ratios, strict=True))
        print(f"{'geometric mean':{width}}" + "".join(f"{mean:27.2f}" for mean in means))
    return 0 if len(ratios) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
