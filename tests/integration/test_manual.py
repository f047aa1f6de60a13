"""The manual builds without a broken link, its examples run as written, and the README agrees with it."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
README_PATH = DOCS_DIRECTORY.parent / "README.md"


def read_normalized_text(path):
    """Return the text of a file with each run of whitespace replaced by one space."""
    return " ".join(path.read_text("utf-8").split())


@pytest.mark.parametrize(
    ("readme_template", "page", "source_pattern"),
    [
        ("benchmark's {} ions", "data", r"\| ([\d,]+) \| [\d,]+ \| Comparing models"),
        ("curate {} ions", "data", r"74 adducts \| ([\d,]+) "),
        ("differ by {}% on average", "curation", r"differ by \*\*([\d.]+)%"),
        ("would score about {}.", "curation", r"about \*\*([\d.]+)% MPD"),
        ("{}% for small molecules", "results", r"\| Small molecules \| [\d,]+ \| ([\d.]+) "),
        ("{}% for lipids", "results", r"\| Lipids \| [\d,]+ \| ([\d.]+) "),
        ("contain {}% and", "results", r"\| Small molecules (?:\| [\d,.]+ ){3}\| ([\d.]+)%"),
        ("and {}% of these", "results", r"\| Lipids (?:\| [\d,.]+ ){3}\| ([\d.]+)%"),
        ("{}% (metabolites and drugs)", "results", r"\| `ts1`, [a-z ]+\| [\d,]+ \| ([\d.]+) "),
        ("{}% (food contact chemicals)", "results", r"\| `food_contact`, [a-z ]+\| [\d,]+ \| ([\d.]+) "),
        ("{}% (mostly peptides)", "results", r"\| `ts2`, [a-z ]+\| [\d,]+ \| ([\d.]+) "),
    ],
)
def test_readme_figure_matches_source_page(readme_template, page, source_pattern):
    [figure] = re.findall(source_pattern, read_normalized_text(DOCS_DIRECTORY / f"{page}.md"))
    assert readme_template.format(figure) in read_normalized_text(README_PATH)


def test_readme_prediction_matches_command_output(cli, tmp_path):
    console_block = re.search(
        r"```console\n\$ ccsbench (.*?)\n(.*?)```", README_PATH.read_text("utf-8"), re.S
    )
    command, expected_output = console_block.groups()
    assert cli(*shlex.split(command), "--data-dir", tmp_path).stdout.split() == expected_output.split()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tutorial-model", "tutorial-features"])
def test_tutorial_output_matches_text(name, tmp_path):
    text = (DOCS_DIRECTORY / f"{name}.md").read_text("utf-8")
    program = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    env = {key: value for key, value in os.environ.items() if key != "CCSBENCH_DATA_DIR"}
    env["PYTHONUTF8"] = "1"
    process = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=env, capture_output=True)
    assert process.returncode == 0, process.stderr.decode()
    expected_blocks = re.findall(r"```text\n(.*?)```", text, re.DOTALL)
    assert expected_blocks and process.stdout.decode().split() == "".join(expected_blocks).split()


@pytest.mark.slow
def test_manual_builds_with_references(tmp_path):
    pytest.importorskip("sphinx")
    command = [sys.executable, "-m", "sphinx", "-W", "-q", "-b", "text", DOCS_DIRECTORY, tmp_path]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "--ccs-tolerance" in (tmp_path / "command-line.txt").read_text("utf-8")
    assert "ccsbench.leaderboard.show(" in (tmp_path / "python.txt").read_text("utf-8")
