import json
import shutil

import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import NotFoundError
from ccsbench.training.train import load_folds
from ccsbench.workflows.outside_data import add_outside_records

UNRELATED_SMILES = "CC(C)(C)[Si](C)(C)OCCBr"


@pytest.fixture(scope="module")
def core_with_full(suite_edition, tmp_path_factory):
    """Return `core`, with a `full` that adds an unrelated molecule, and each molecule as [M+K]+."""
    directory = tmp_path_factory.mktemp("editions")
    for name in ("core", "full"):
        shutil.copytree(suite_edition.folder, directory / name)
    records = suite_edition.records()
    molecules = records.drop_duplicates("smiles")
    added = pd.concat([molecules.assign(adduct="[M+K]+"), molecules[:1].assign(smiles=UNRELATED_SMILES)])
    added["id"] = [f"ccs{index:014x}" for index in range(len(added))]
    pd.concat([records, added], ignore_index=True).to_parquet(directory / "full/records.parquet")
    (directory / "full/manifest.json").write_text(json.dumps(suite_edition.manifest | {"edition": "full"}))
    return ccsbench.open_edition("core", directory)


def test_add_outside_records_excludes_held_out_molecules(core_with_full):
    original = load_folds("cv_0", core_with_full)
    for _ in range(2):  # the second call reads the cache
        folds, provenance = add_outside_records({"cv_0": original}, core_with_full)["cv_0"]
        train = folds["train"]
        assert set(train.loc[train["outside"], "smiles"]) == {
            *original.folds["train"]["smiles"],
            UNRELATED_SMILES,
        }
        assert list(train.loc[~train["outside"], "id"]) == list(original.folds["train"]["id"])
        assert train.notna().all(axis=None) and "full" in provenance["outside_data"]


def test_add_outside_records_needs_full(suite_edition):
    with pytest.raises(NotFoundError, match="build --edition full"):
        add_outside_records({}, suite_edition)


@pytest.mark.slow
def test_benchmark_with_outside_data_enters_that_track(core_with_full, tmp_path):
    def predict_from_mass(train, validation, test):
        assert UNRELATED_SMILES in set(train["smiles"])
        return test["mass"] ** 0.5 * (train["ccs"] / train["mass"] ** 0.5).median()

    (tmp_path / "board").mkdir()
    options = {"board": tmp_path / "board", "edition": core_with_full}
    for index, (model, out) in enumerate([(predict_from_mass, tmp_path / "run"), ("mass", None)]):
        result = ccsbench.benchmark(model, out, outside_data=True, **options)
        assert result.to_dict()["track"] == "outside_data"
        assert set(result.standings["track"]) == {"outside_data"}
        ranking = ccsbench.submit(out or result.predictions, "suite", name=f"model {index}", **options)
        suite_row = ranking.set_index("split").loc["suite"]
        assert (suite_row["track"], suite_row["mpd"]) == (
            "outside_data",
            pytest.approx(result.score, abs=1e-3),
        )
