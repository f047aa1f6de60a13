import pandas as pd
import pytest

import ccsbench

# Invented values, which only need to be distinct.
PUBLIC_ROWS = [
    ("β-Alanine|3-aminopropanoic acid", "NCCC(=O)O", "[M+H]+", 121.0, "DTIMS", "first"),
    ("beta alanine", "NCCC(=O)O", "[M+H]+", 122.0, "TWIMS", "second"),
    ("", "NCCC(=O)O", "[M-H]-", 118.0, "DTIMS", "first"),
    ("L-Alanine", "C[C@H](N)C(=O)O", "[M+H]+", 125.0, "DTIMS", "first"),
    ("D-Alanine", "C[C@@H](N)C(=O)O", "[M+H]+", 127.0, "DTIMS", "first"),
    ("Caffeine", "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "[M+H]+", 150.0, "TIMS", "second"),
    ("Choline|CNFO", "C[N+](C)(C)CCO", "[M]+", 117.0, "DTIMS", "first"),
    ("Cresol", "Cc1ccccc1O", "[M-H]-", 119.0, "DTIMS", "first"),
    ("Cresol", "Cc1ccc(O)cc1", "[M-H]-", 120.0, "DTIMS", "first"),
]


@pytest.fixture(scope="session")
def build_public_edition():
    """Return a function that builds the edition `small`, whose manifest marks its source as public."""

    def build_edition(rows, directory):
        table = pd.DataFrame(rows, columns=["name", "smiles", "adduct", "ccs", "platform", "study"])
        ccsbench.build(add=table, name="small", alone=True, data_dir=directory)
        manifest = directory / "small/manifest.json"
        manifest.write_text(manifest.read_text("utf-8").replace("Set by its owner.", "Public."), "utf-8")
        return ccsbench.open_edition("small", directory)

    return build_edition


@pytest.fixture(scope="session")
def public_data_directory(build_public_edition, tmp_path_factory):
    return build_public_edition(PUBLIC_ROWS, tmp_path_factory.mktemp("public")).folder.parent


@pytest.fixture
def use_public_edition(public_data_directory, monkeypatch):
    monkeypatch.setenv("CCSBENCH_DATA_DIR", str(public_data_directory))
