"""Fault injection for every command that writes: a full disk, a kill during a write, and concurrent runs."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

pytest.importorskip("resource")

# Past the size limit a write fails, as on a full disk; with the signal's default action, the process dies.
SIZE_LIMIT_SCRIPT = """
import resource, signal, sys
from ccsbench.cli.main import main
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv.pop(1)))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""
COMMANDS = {
    "build": "build --add lab.csv --alone --name lab --data-dir out",
    "train": "train mass --split random --out out/run",
    "export": "export --split random --out out/folds",
    "evaluate": "evaluate lab.csv --own-labels --column prediction --report out/report.html",
    "audit": "audit lab.csv --split gpcl --out out/clean.parquet",
    "predict": "predict lab.csv --no-measured --out out/result.csv",
    "calibrate": "calibrate lab.csv --out out/calibration.json",
    "annotate": "annotate lab.csv --candidates lab.csv --no-measured --out out/ranked.xlsx",
}
NONDETERMINISTIC_FILES = ("ranked.xlsx", "report.html", "config.json")  # timestamps, or random SVG ids


def read_visible_files(directory):
    files = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return {path: (directory / path).read_bytes() for path in files if "/." not in f"/{path}"}


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_command_output_is_atomic(command, sample, tmp_path):
    shutil.copytree(sample.folder, tmp_path / "data" / "sample")
    table = sample.records()[["smiles", "adduct", "mz", "ccs"]][:30]
    table.assign(prediction=table["ccs"] + 3).to_csv(tmp_path / "lab.csv", index=False)

    def start_command(*python_arguments):
        arguments = [sys.executable, "-B", *(python_arguments or ("-m", "ccsbench")), *shlex.split(command)]
        env = os.environ | {"CCSBENCH_DATA_DIR": "data"}
        return subprocess.Popen(arguments, cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True)

    def wait_for_exit(process):
        message = process.communicate()[1]
        assert "Traceback" not in message
        return process.returncode, message

    concurrent_results = sorted(map(wait_for_exit, [start_command(), start_command()]))
    assert concurrent_results[0][0] == 0
    assert concurrent_results[1][0] == 0 or "Another process" in concurrent_results[1][1]
    expected_files = read_visible_files(tmp_path / "out")
    size_limit = str(max(map(len, expected_files.values())) // 2)

    status, message = wait_for_exit(start_command("-c", SIZE_LIMIT_SCRIPT, "SIG_IGN", size_limit))
    assert status == 2
    assert re.search("too large: '.*out/", message)
    assert read_visible_files(tmp_path / "out") == expected_files
    assert not list((tmp_path / "out").rglob("*partial*"))

    assert wait_for_exit(start_command("-c", SIZE_LIMIT_SCRIPT, "SIG_DFL", size_limit))[0] == -signal.SIGXFSZ
    assert read_visible_files(tmp_path / "out") == expected_files

    assert wait_for_exit(start_command())[0] == 0
    actual_files = read_visible_files(tmp_path / "out")
    assert actual_files.keys() == expected_files.keys()
    assert all(
        actual_files[path] == expected_files[path]
        for path in expected_files
        if path.name not in NONDETERMINISTIC_FILES
    )
