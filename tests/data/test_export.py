import json
from pathlib import Path

import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import OutputError


def test_export_command_writes_three_folds(cli, sample, tmp_path):
    cli("export", "--split", "scaffold", "--format", "csv", "--out", "d", "--edition", sample.folder)
    for fold in ("train", "validation", "test"):
        expected = sample.fold("scaffold", fold)[["id", "smiles", "adduct", "ccs"]]
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "d" / f"{fold}.csv"), expected)


@pytest.mark.parametrize(
    ("tool", "table_path", "split_path", "header"),
    [
        ("grace", "data/data.csv", "data/splits/scaffold/split.json", "index,smiles,adducts,label"),
        ("graphccs", "data.csv", "split.json", "SMILES,Adduct,Label"),
        ("sigmaccs", "data.csv", "split.json", "SMILES,Adduct,True CCS"),
    ],
)
def test_export_indices_match_fold_order(sample, tmp_path, tool, table_path, split_path, header):
    ccsbench.export("scaffold", tmp_path, format=tool, edition=sample)
    data, indices = pd.read_csv(tmp_path / table_path), json.loads((tmp_path / split_path).read_text("utf-8"))
    assert list(data.columns) == ["index", "smiles", "adducts", "label"]
    for key, fold in (("train", "train"), ("val", "validation"), ("test", "test")):
        assert data.iloc[indices[key]]["smiles"].tolist() == sample.fold("scaffold", fold)["smiles"].tolist()
    assert (tmp_path / "test.csv").read_text("utf-8").splitlines()[0] == header
    predicted = data["label"].to_numpy()[indices["test"]] * 1.02
    assert ccsbench.evaluate(predicted, "scaffold", edition=sample).metrics["mpd"] == pytest.approx(2)


def test_export_overwrites_only_unmodified_export_files(sample, tmp_path):
    (tmp_path / "predictions.csv").write_text("user data")
    ccsbench.export("random", tmp_path, format="sigmaccs", edition=sample)
    ccsbench.export("scaffold", tmp_path, edition=sample)
    assert not (tmp_path / "split.json").exists()
    (tmp_path / "train.csv").write_text("modified")
    with pytest.raises(OutputError, match=r"train\.csv.*`replace=True`"):
        ccsbench.export("random", tmp_path, edition=sample)
    assert (tmp_path / "train.csv").read_text("utf-8") == "modified"
    ccsbench.export("random", tmp_path, edition=sample, replace=True)
    assert (tmp_path / "predictions.csv").read_text("utf-8") == "user data"


def test_export_interruption_never_mixes_splits(sample, tmp_path, monkeypatch):
    ccsbench.export("random", tmp_path, edition=sample)
    original_replace = Path.replace

    def raise_on_test_fold(source, target):
        if target == tmp_path / "test.csv":
            raise KeyboardInterrupt
        return original_replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", raise_on_test_fold)
        ccsbench.export("scaffold", tmp_path, edition=sample)
    assert not (tmp_path / "test.csv").exists()
    folds = ccsbench.export("scaffold", tmp_path, edition=sample)
    assert pd.read_csv(tmp_path / "test.csv")["id"].tolist() == folds["test"]["id"].tolist()


def test_export_deletes_stale_grace_caches(sample, tmp_path):
    def export_grace_table(split, **options):
        ccsbench.export(split, tmp_path, format="grace", **{"edition": sample, **options})
        return (tmp_path / "data/data.csv").read_bytes()

    table = export_grace_table("random")
    ridge, conformers = tmp_path / "data/ridge_preds_random.npy", tmp_path / "data/cache/conformers.pkl"
    conformers.parent.mkdir()
    ridge.touch(), conformers.touch()
    assert export_grace_table("random") == table and ridge.exists()
    assert export_grace_table("external") == table and conformers.exists() and not ridge.exists()
    other_edition = Path(__file__).parents[1] / "compatibility/release_1/lipids"
    with pytest.raises(OutputError, match="conformers for other rows"):
        export_grace_table("random", edition=other_edition)
    assert (
        export_grace_table("random", edition=other_edition, replace=True) != table and not conformers.exists()
    )
