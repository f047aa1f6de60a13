import shutil

import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import StoredFileError


def test_leakage_matches_independent_count(sample):
    train, test = sample.fold("random", "train"), sample.fold("random", "test")
    report = sample.leakage("random")["test"]
    shared = sum(bool(scaffold) and scaffold in set(train["scaffold"]) for scaffold in test["scaffold"])
    assert report["shared"]["scaffold"] == pytest.approx(shared / len(test), abs=1e-4)
    assert report["shared"]["skeleton"] == report["shared"]["tautomer"] == 0
    assert sum(report["similarity"]["histogram"]) == len(test)


def test_open_edition_restores_interrupted_swap(sample, tmp_path):
    shutil.copytree(sample.folder, tmp_path / ".sample.previous")
    assert ccsbench.open_edition("sample", tmp_path).digest == sample.digest


@pytest.mark.parametrize("content", ['{"format": "ccsbench-edi', "", "[]", None])
def test_open_edition_reports_damaged_manifest(tmp_path, content):
    table = {"smiles": ["NCCC(=O)O"], "adduct": ["[M+H]+"], "ccs": [121.0]}
    options = {"add": pd.DataFrame(table), "name": "lab", "alone": True, "data_dir": tmp_path}
    manifest = ccsbench.build(**options).folder / "manifest.json"
    manifest.unlink() if content is None else manifest.write_text(content)
    with pytest.raises(StoredFileError, match=r"lab.manifest\.json is damaged"):
        ccsbench.search("NCCC(=O)O", data_dir=tmp_path)
    ccsbench.build(**options, replace=True)
    assert ccsbench.search("NCCC(=O)O", data_dir=tmp_path)["ccs"].tolist() == [121]
