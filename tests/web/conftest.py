import os
import re
import shutil
import subprocess
import sys

import psutil
import pytest


@pytest.fixture(scope="module")
def server(sample, tmp_path_factory):
    """Return the process of `ccsbench serve`, with its `address`, and a `directory` that holds its files."""
    directory = tmp_path_factory.mktemp("served")
    (directory / "temporary").mkdir()
    shutil.copytree(sample.folder, directory / "editions/sample")
    command = [sys.executable, "-m", "ccsbench", "serve", "--port", "0", "--data-dir", "editions"]
    env = os.environ | {"TMPDIR": str(directory / "temporary")}
    with psutil.Popen(command, cwd=directory, env=env, stdout=subprocess.PIPE, text=True) as process:
        process.address, process.directory = re.search(r"http\S+", process.stdout.readline())[0], directory
        yield process
        if process.poll() is None:
            process.kill()


@pytest.fixture(scope="session")
def long_input():
    """Return 59,200 distinct SMILES, which take far longer to predict than any test waits."""
    return "\n".join(
        f"{'C' * first}N{'C' * second}O{'C' * third}"
        for first in range(1, 41)
        for second in range(1, 41)
        for third in range(1, 38)
    )
