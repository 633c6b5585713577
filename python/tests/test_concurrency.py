"""Threads, processes and signals."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, Models

import flintlite

# The first call does all else, so a later one that takes CPU time is in the model's loop.
ENDLESS = """
import flintlite, os, signal, sys, threading, time
model = flintlite.load(sys.argv[1])
model([False])

def wait_for_the_loop():
    start = time.process_time()
    while time.process_time() < start + 0.2:
        time.sleep(0.05)
"""


def run(program: str, model: Path) -> str:
    command = [sys.executable, "-c", ENDLESS + program, str(model)]
    return subprocess.check_output(command, text=True, timeout=120)


def test_ctrl_c_stops_an_invoke_and_the_next_one_works(models: Models) -> None:
    program = """
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=lambda: (wait_for_the_loop(), os.kill(os.getpid(), signal.SIGINT))).start()
try:
    model([True])
except KeyboardInterrupt:
    print(model([False])["flag"])
"""
    assert run(program, models("endless")) == "[False]\n"


def test_a_child_forked_during_an_invoke_gets_an_error(models: Models) -> None:
    program = """
threading.Thread(target=model, args=([True],), daemon=True).start()
wait_for_the_loop()
if os.fork() == 0:
    try:
        model([False])
    except RuntimeError as error:
        print(error, flush=True)
else:
    os.wait()
os._exit(0)
"""
    assert "was forked" in run(program, models("endless"))


def test_a_call_from_inside_another_is_an_error(models: Models) -> None:
    model = flintlite.load(models("pick"))

    class Meddler:
        def __repr__(self) -> str:
            return str(model(["a", "b"], [0]))

    with pytest.raises(RuntimeError, match="interrupts another"):
        model(np.array([Meddler(), "b"]), [0])
    assert model(["a", "b"], [1])["picked"].tolist() == [b"b"]


def test_threads_take_turns(models: Models) -> None:
    model = flintlite.load(models("offset"))

    def total(rows: int) -> float:
        return float(model(np.full((rows, 2), rows))["y"].sum())

    counts = list(range(1, 400))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, counts)) == [rows * (30 + 2 * rows) for rows in counts]


def check_scores(model: flintlite.Model, expected: bytes) -> None:
    assert model(np.ones((1, 224, 224, 3)))["probabilities"].tobytes() == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_threaded_model_runs_in_forked_and_spawned_children() -> None:
    model = flintlite.load(ROOT / "models/resnet18.tflite", threads=2)
    arguments = (model, model(np.ones((1, 224, 224, 3)))["probabilities"].tobytes())
    children = [
        multiprocessing.get_context("fork").Process(target=check_scores, args=arguments),
        multiprocessing.get_context("spawn").Process(target=check_scores, args=arguments),
    ]
    for child in children:
        child.start()
        child.join()
        assert child.exitcode == 0
