import functools
import multiprocessing
import os
import random
import subprocess
import sys
import threading
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil
import pytest
from joblib import cpu_count
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from ccsbench.errors import ModelError
from ccsbench.training.isolation import executor
from ccsbench.training.isolation.executor import iter_isolated_calls
from ccsbench.training.isolation.snapshot import FunctionSnapshot

START_METHODS = ["fork", "forkserver"] if sys.platform == "linux" else ["spawn"]  # the defaults, by version
HELPER_SOURCE = """
import threading

LOCK, MISSING, RATE, CALLS = threading.Lock(), object(), 1, []
SESSION = None

class Config:
    depth = 1

def count_calls(marker=MISSING, history=[]):
    CALLS.append(0)
    history.append(0)
    return len(CALLS), len(history), RATE, Config.depth, marker is MISSING
"""
# OpenMP has started its threads when the call begins, after which a fork would hang.
SCRIPT = """
import functools, multiprocessing, sys
import joblib, lightgbm, numpy as np
from ccsbench.training.isolation.executor import iter_isolated_calls
from ccsbench.training.isolation.snapshot import FunctionSnapshot

def count_trees():
    data = lightgbm.Dataset(np.arange(200.0)[:, None], np.arange(200.0))
    return lightgbm.train({"num_threads": 2, "verbose": -1}, data, 2).num_trees()

def square(value):
    return value**2

@functools.cache
def compute_factorial(value):
    return value * compute_factorial(value - 1) if value else 1

def train():
    with multiprocessing.Pool(1) as pool:
        squares = pool.map(square, [2])
    return count_trees(), squares, compute_factorial(3), joblib.Parallel(2)([joblib.delayed(abs)(-1)])

# Unless it forks, the function's own pool imports this script, and so needs the guard.
if __name__ == "__main__" or sys.argv[1] == "fork":
    multiprocessing.set_start_method(sys.argv[1])
    print(count_trees())
    print(dict(iter_isolated_calls(FunctionSnapshot.from_function(train), {0: lambda function: function()})))
"""


def call_isolated(function, count=1, workers=None):
    calls = dict.fromkeys(range(count), lambda restored: restored())
    results = dict(iter_isolated_calls(FunctionSnapshot.from_function(function), calls, workers))
    return [results[index] for index in range(count)]


@pytest.fixture
def helper(tmp_path, monkeypatch):
    (tmp_path / "user_helper.py").write_text(HELPER_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield import_module("user_helper")
    del sys.modules["user_helper"]


def test_iter_isolated_calls_start_from_same_state(helper):
    helper.RATE, helper.Config.depth, closure_calls = 2, 3, [0]
    random.seed(1)

    def use_state():
        closure_calls.append(0)
        os.environ["CALLS"] = os.environ.get("CALLS", "") + "x"
        np.call_count = getattr(np, "call_count", 0) + 1
        Path(helper.__file__).write_text("raise ImportError")
        return len(closure_calls), os.environ["CALLS"], np.call_count, helper.count_calls(), random.random()

    expected = (2, "x", 1, (1, 1, 2, 3, True), random.Random(1).random())
    assert call_isolated(use_state, 3, workers=1) == [expected] * 3
    assert closure_calls == [0]


@pytest.mark.slow
@pytest.mark.parametrize("start_method", START_METHODS)
def test_iter_isolated_calls_from_script_with_pools(tmp_path, start_method):
    (tmp_path / "script.py").write_text(SCRIPT)
    process = subprocess.run(
        [sys.executable, "script.py", start_method], cwd=tmp_path, capture_output=True, timeout=120
    )
    assert process.stdout.decode().splitlines() == ["2", "{0: (2, [4], 6, [1])}"], process.stderr.decode()


def test_iter_isolated_calls_copy_rdkit_objects():
    generator, parse = rdFingerprintGenerator.GetMorganGenerator(radius=1, fpSize=64), Chem.MolFromSmiles
    properties, mol = rdMolDescriptors.Properties(["NumHBD"]), parse("CCO")
    mol.SetProp("label", "ethanol")

    @functools.cache
    def describe():
        bits = generator.GetFingerprint(parse("CCN")).ToBitString()
        return bits, list(properties.ComputeProperties(mol)), mol.GetProp("label")

    assert call_isolated(describe) == [describe()]


def test_from_function_names_variable_that_cannot_be_copied():
    lock, (connection, _) = threading.Lock(), multiprocessing.Pipe()
    generator = rdFingerprintGenerator.GetMorganGenerator(includeRedundantEnvironments=True)
    for name, function in {"lock": lambda: lock, "connection": lambda: connection}.items():
        with pytest.raises(ModelError, match=f"cannot be isolated.*variable {name}"):
            FunctionSnapshot.from_function(function)
    with pytest.raises(ModelError, match="variable generator"):
        FunctionSnapshot.from_function(lambda: generator)


def test_iter_isolated_calls_reject_lost_module_variable(helper):
    helper.SESSION = threading.Lock()
    with pytest.raises(ModelError, match=r"user_helper\.SESSION"):
        call_isolated(helper.count_calls)


def test_iter_isolated_calls_report_exception_and_crash():
    children = set(psutil.Process().children(recursive=True))
    with pytest.raises(ZeroDivisionError, match="in <lambda>"):
        call_isolated(lambda: 1 / 0)
    with pytest.raises(ModelError, match="exit code 3"):
        call_isolated(lambda: os._exit(3))
    new_children = set(psutil.Process().children(recursive=True)) - children
    assert all("resource_tracker" in " ".join(child.cmdline()) for child in new_children)


@pytest.mark.skipif(sys.platform != "linux" or cpu_count() < 2, reason="needs Linux and two cores")
def test_iter_isolated_calls_run_concurrently_by_default(tmp_path):
    def wait_for_peer():
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 30
        while len(list(tmp_path.iterdir())) == 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return len(list(tmp_path.iterdir()))

    assert call_isolated(wait_for_peer, 3) == [1, 3, 3]


def test_iter_isolated_calls_serialize_shared_file(tmp_path, monkeypatch):
    path, warnings = tmp_path / "best.txt", []
    monkeypatch.setattr(executor.logger, "warning", warnings.append)

    def save_and_load():
        path.write_text(str(os.getpid()))
        time.sleep(0.05)
        return path.read_text() == str(os.getpid())

    def continue_training():
        path.write_text(text := path.read_text() + "+")
        time.sleep(0.05)  # file times have the resolution of the kernel's tick
        return text

    assert all(call_isolated(save_and_load, 3))
    assert not warnings
    call_isolated(continue_training, 3, workers=1)
    assert len(warnings) == 1 and "best.txt" in warnings[0]


@pytest.mark.slow
def test_iter_isolated_calls_avoid_fork_after_gpu_initialization(helper, monkeypatch):
    def simulate_open_gpu(caller_pid):
        import_module("ccsbench.training.isolation.executor").has_open_gpu = lambda: True
        sys.is_template = True

    monkeypatch.setattr(executor, "_initialize_template", simulate_open_gpu)
    helper.RATE = 2
    assert call_isolated(lambda: (hasattr(sys, "is_template"), helper.RATE)) == [(False, 2)]
