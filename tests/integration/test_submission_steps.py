"""Follow the steps that `submit` prints in a scratch clone, and run CI's leaderboard checks on the result."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ccsbench

ROOT = Path(__file__).parents[2]
GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Test"), ("EMAIL", "test@example.org"))
}


def run_command(command_line, directory, **variables):
    program, *arguments = shlex.split(command_line)
    command = [sys.executable, "-m", program] if program == "ccsbench" else [program]
    environment = os.environ | GIT_IDENTITY | {"GIT_CONFIG_GLOBAL": str(directory / "no-config")} | variables
    process = subprocess.run(
        [*command, *arguments], cwd=directory, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.slow
def test_submit_printed_steps_pass_ci(suite_edition, tmp_path):
    origin, data_directory = tmp_path / "origin", str(suite_edition.folder.parent)
    for name in ("README.md", "docs/results.md", "leaderboard/reviewed.txt", ".gitignore"):
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, origin / name)
    for step in ("git init", "git add .", "git commit -m Start", "git clone . ../clone"):
        run_command(step, origin)
    ccsbench.benchmark("mass", tmp_path / "runs", edition=suite_edition)

    submit_options = "--name Mine --command 'python fit.py'"
    output = run_command(f"ccsbench submit runs {submit_options}", tmp_path, CCSBENCH_DATA_DIR=data_directory)
    scores, _, steps = output.partition("in a clone of your fork:\n")
    assert re.findall(r"^ *(\S+) .*\d\.\d\d", scores, re.MULTILINE) == [
        "core/suite", "cv", "scaffold", "similarity", "adduct_sensitive", "external"
    ]  # fmt: skip
    for step in re.findall(r"^  (.+)", steps, re.MULTILINE):
        run_command(step, tmp_path / "clone")

    run_command("git switch entry-mine", origin)
    ci_checks = re.findall(r"^ccsbench leaderboard .*", (ROOT / ".ci/run").read_text("utf-8"), re.MULTILINE)
    assert len(ci_checks) == 2
    for check in ci_checks:
        run_command(check, origin, CCSBENCH_DATA_DIR=data_directory)
    assert re.search(r"\| Mine \|.*\| command \|", (origin / "docs/results.md").read_text(encoding="utf-8"))
