import json
import random
import shutil
import subprocess
import sys
import time

import pandas as pd
import pytest

import ccsbench
from ccsbench.chem.similarity import compute_nearest_similarity
from ccsbench.data.builder import official_edition
from ccsbench.data.builder.edition_specs import EDITIONS
from ccsbench.data.edition.writer import compute_edition_digest
from ccsbench.data.sources import model_tables
from ccsbench.errors import InvalidArgumentError, OutputError


def make_lab_table(shift=0.0):
    """Return a table of synthetic CCS values."""
    rings = [
        "c1ccccc1",
        "c1ccncc1",
        "C1CCCCC1",
        "c1ccsc1",
        "C1CCOC1",
        "c1ccc2ccccc2c1",
        "C1CCNCC1",
        "c1cncnc1",
    ]
    return pd.DataFrame(
        {
            "smiles": f"{end_group}{'C' * chain_length}{ring}",
            "adduct": adduct,
            "ccs": 120 + 5 * chain_length + len(ring) + step * chain_length + shift,
        }
        for ring in rings
        for end_group in ("N", "O", "OC(=O)")
        for chain_length in (1, 3, 5)
        for adduct, step in (("[M+H]+", 0), ("[M+Na]+", 1))
    )


def build_standalone(directory, table):
    return ccsbench.build(add=table, name="lab", alone=True, data_dir=directory, replace=True)


@pytest.mark.slow
def test_assemble_official_edition_ignores_row_order_and_workers(sample, monkeypatch, tmp_path):
    rows = model_tables.read_lipydomics(tmp_path)
    random.Random(0).shuffle(rows)
    monkeypatch.setattr(model_tables, "read_lipydomics", lambda directory: rows)
    rebuilt = official_edition.assemble_official_edition(
        EDITIONS["sample"], tmp_path, fixed_folds={}, workers=1
    )
    assert sample.official
    assert compute_edition_digest(rebuilt.compute_digests()) == sample.digest
    assert rebuilt.records["smiles"].tolist() == sample.records()["smiles"].tolist()


def test_build_reports_differences_and_keeps_frozen_folds(sample, monkeypatch, tmp_path):
    rows = model_tables.read_lipydomics(tmp_path)[::6]
    monkeypatch.setattr(model_tables, "read_lipydomics", lambda directory: rows)
    smaller = ccsbench.build("sample", data_dir=tmp_path)
    assert not smaller.official
    assert "frozen records are missing" in smaller.manifest["differences"][0]
    assert set(smaller.fold("random", "test")["id"]) < set(sample.fold("random", "test")["id"])


def test_build_invalidates_datasets_cache(tmp_path):
    import datasets

    for shift in (0.0, 1.0):
        edition = build_standalone(tmp_path, make_lab_table(shift))
        loaded = datasets.load_dataset(str(edition.folder), "random", cache_dir=str(tmp_path / "hf"))
        for fold, rows in ccsbench.load("random", edition=edition).items():
            assert list(loaded[fold]["ccs"]) == rows["ccs"].tolist()
        assert edition.records()["ccs"].min() == make_lab_table(shift)["ccs"].min()


def test_build_standalone_has_similarity_split(tmp_path):
    folds = ccsbench.load("similarity", edition=build_standalone(tmp_path, make_lab_table()))
    assert (
        compute_nearest_similarity(list(folds["test"]["smiles"]), list(folds["train"]["smiles"])).max()
        <= 0.6001
    )


@pytest.mark.slow
def test_build_preserves_base_labels_and_held_out_folds(sample, tmp_path):
    test, train = sample.fold("random", "test"), sample.fold("random", "train")
    added = pd.concat(
        [
            make_lab_table(),
            test[:5].assign(adduct="[M+K]+"),
            train[:3].assign(ccs=train["ccs"] * 1.01),
            train[3:7].assign(ccs=train["ccs"] * 1.1, name="<script>"),
        ]
    )[["name", "smiles", "adduct", "ccs"]]
    external_table = pd.DataFrame(
        {
            "smiles": ["Oc1ccccc1C(=O)O", test["smiles"][0]],
            "adduct": ["[M-H]-", test["adduct"][0]],
            "ccs": [120, test["ccs"][0]],
        }
    )
    custom = ccsbench.build(
        str(sample.folder), add=added, external={"ts3": external_table}, name="both", data_dir=tmp_path
    )

    labels = custom.records().set_index("id")["ccs"]
    assert labels[sample.records()["id"]].tolist() == sample.records()["ccs"].tolist()
    for split in ("random", "scaffold", "adduct_sensitive", "gpcl"):
        before, after = ccsbench.load(split, edition=sample), ccsbench.load(split, edition=custom)
        assert set(before["train"]["id"]) < set(after["train"]["id"])
        for fold in ("validation", "test"):
            assert after[fold]["id"].tolist() == before[fold]["id"].tolist()
            assert not set(after[fold]["skeleton"]) & set(after["train"]["skeleton"])
    assert custom.manifest["splits"]["random"]["sizes"]["withheld"] == 5
    assert len(custom.fold("ts3", "test")) == 1
    reasons = custom.provenance()["reason"].value_counts()
    assert (reasons["agrees_with_edition"], reasons["disagrees_with_edition"]) == (3, 4)
    page = (custom.folder / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.slow
def test_build_accepts_ccsbase_web_export(cli, raw_dir, tmp_path):
    result = cli(
        "build",
        "--add",
        raw_dir / "ccsbase_export.csv",
        "--name",
        "web",
        "--alone",
        "--data-dir",
        ".",
        "--json",
    )
    assert json.loads(result.stdout)["records"] > 4000
    provenance = ccsbench.open_edition(tmp_path / "web").provenance()
    assert len(provenance) == 6237
    assert set(provenance["platform"]) == {"DTIMS", "TWIMS", "TIMS"}


def test_build_rejects_non_edition_directory(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "manifest.json").write_text("{}")
    with pytest.raises(OutputError, match="not an edition"):
        build_standalone(tmp_path, make_lab_table())
    assert [path.name for path in (tmp_path / "lab").iterdir()] == ["manifest.json"]


@pytest.mark.parametrize("name", [None, "../x", "core", "a b"])
def test_build_rejects_invalid_name(tmp_path, name):
    with pytest.raises(InvalidArgumentError, match="`name="):
        ccsbench.build(add=make_lab_table(), name=name, alone=True, data_dir=tmp_path)


@pytest.mark.slow
def test_build_preserves_previous_edition_when_killed(sample, tmp_path):
    shutil.copytree(sample.folder, tmp_path / "sample")
    before = {path: path.read_bytes() for path in (tmp_path / "sample").rglob("*.*")}
    command = [sys.executable, "-m", "ccsbench", "build", "--edition", "sample", "--data-dir", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while not (tmp_path / ".sample.partial").exists() and process.poll() is None:
            time.sleep(0.01)
        with pytest.raises(OutputError, match="Another process"):
            ccsbench.build("sample", data_dir=tmp_path)
        process.kill()
    assert {path: path.read_bytes() for path in (tmp_path / "sample").rglob("*.*")} == before
    assert ccsbench.build("sample", data_dir=tmp_path).official
    assert not (tmp_path / ".sample.partial").exists()


def test_build_rejects_altered_raw_file(cli, raw_dir, tmp_path):
    shutil.copytree(raw_dir, tmp_path / "raw", copy_function=shutil.copyfile)
    (tmp_path / "raw" / "allccs.csv").write_bytes((raw_dir / "allccs.csv").read_bytes()[:-500])
    assert "allccs.csv is truncated" in cli("build", "--raw-dir", "raw", "--data-dir", "out", status=2).stderr
    assert not (tmp_path / "out" / "core").exists()
