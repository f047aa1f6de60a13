import subprocess
import sys

import pytest

import ccsbench


def test_help_lists_commands_without_heavy_imports(cli, tmp_path):
    script = (
        "import sys; sys.modules.update(rdkit=None, pandas=None, pydantic=None)\n"
        "from ccsbench.cli.main import main; main()"
    )
    output = subprocess.check_output([sys.executable, "-c", script, "--help"], cwd=tmp_path, text=True)
    assert all(f"\n  {name} " in output for name in ("predict", "grace", "neural", "transformer", "fast"))
    assert "--without" in cli("fast", "rebuild", "--help").stdout


def test_version_matches_package(cli):
    assert cli("--version").stdout.split() == ["ccsbench", ccsbench.__version__]


@pytest.mark.parametrize(
    "command", ["neural prepare mlp --split random --out a.npz", "grace pretrain a --out b"]
)
def test_command_without_torch_prints_install_hint(tmp_path, command):
    script = "import sys; sys.modules['torch'] = None\nfrom ccsbench.cli.main import main; main()"
    arguments = [sys.executable, "-c", script, *command.split()]
    process = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 2 and 'pip install "torch' in process.stderr, process.stderr
