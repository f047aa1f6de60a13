import subprocess
import sys


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "ccsbench", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in import_log
    assert not any(name in import_log for name in ("rdkit", "pandas", "numpy", "torch"))
