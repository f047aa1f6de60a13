import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import ccsbench
from ccsbench.data.library.storage import read_measurements

# Each compound's values conflict, so that no record stores its structure.
ROWS = pd.DataFrame(
    [
        ("benzocaine", "CCOC(=O)c1ccc(N)cc1", "[M+H]", "1", 131.0),
        ("benzocaine", "CCOC(=O)c1ccc(N)cc1", "[M+H]", "1", 147.0),
        ("choline", "C[N+](C)(C)CCO.[Cl-]", "[M]+", "", 110.0),
        ("choline", "C[N+](C)(C)CCO.[Cl-]", "[M]+", "", 122.0),
        ("PC 34:1", "", "[M+H]+", "", 280.0),
        ("PC 34:1", "", "[M+H]+", "", 296.0),
        ("glycine", "NCC(=O)O", "[M+Na]+", "", 121.0),
    ],
    columns=["name", "smiles", "adduct", "charge", "ccs"],
).assign(polarity="positive")


def test_read_measurements_derives_missing_file_identically(tmp_path):
    edition = ccsbench.build(add=ROWS, name="mine", alone=True, data_dir=tmp_path)
    expected = read_measurements(edition)
    assert sorted(expected["ccs"]) == sorted(ROWS["ccs"])
    manifest = {key: value for key, value in edition.manifest.items() if key != "measurements_file"}
    (edition.folder / "manifest.json").write_text(json.dumps(manifest))
    stored_edition = ccsbench.open_edition(edition.folder)
    pd.testing.assert_frame_equal(read_measurements(stored_edition), expected)
    (edition.folder / "provenance.parquet").unlink()  # the second read comes from the cache
    pd.testing.assert_frame_equal(read_measurements(stored_edition), expected)


@pytest.mark.parametrize("directory", ["release_1/lipids", "release_2/invented"])
def test_search_reads_released_editions_unchanged(directory, tmp_path):
    edition_directory = shutil.copytree(
        Path(__file__).parents[2] / "compatibility" / directory, tmp_path / "old"
    )
    paths = set(edition_directory.rglob("*"))
    record = ccsbench.load(edition=edition_directory).query("n_values == 1").iloc[0]
    hits = ccsbench.search(record["inchikey"], adduct=record["adduct"], edition=edition_directory)
    assert hits["ccs"].tolist() == pytest.approx([record["ccs"]], abs=0.01)
    assert set(edition_directory.rglob("*")) == paths
