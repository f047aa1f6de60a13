import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ccsbench.leaderboard.entries import Entry, LeaderboardStore

ROOT = Path(__file__).parents[2]
PACKAGES_BY_DIRECTORY = {
    "ccsbench": "ccsbench",
    "baselines": "ccsbench_baselines",
    "leaderboard": "ccsbench_leaderboard",
    "raw_sources": "ccsbench_raw_sources",
}


@pytest.mark.slow
def test_wheel_contains_packages_without_submissions(tmp_path):
    source = tmp_path / "source"
    for directory in PACKAGES_BY_DIRECTORY:
        shutil.copytree(
            ROOT / directory, source / directory, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    expected = {
        f"{package}/{path.relative_to(source / directory).as_posix()}"
        for directory, package in PACKAGES_BY_DIRECTORY.items()
        for path in (source / directory).rglob("*")
        if path.is_file() and not path.is_relative_to(source / "leaderboard")
    }
    shutil.copytree(source / "leaderboard/ridge", source / "leaderboard/someones-model")
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel_files = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(tmp_path / "installed")
    assert {name for name in wheel_files if not name.startswith("ccsbench_leaderboard/")} == expected
    store = LeaderboardStore.from_directory(tmp_path / "installed/ccsbench_leaderboard")
    entries = store.list_entry_directories()
    assert {"ridge", "ensemble"} <= entries.keys() and "someones-model" not in entries
    assert all(Entry.open(directory).metadata.runs for directory in entries.values())
