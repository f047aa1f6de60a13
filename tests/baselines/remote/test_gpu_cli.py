"""The three steps of `ccsbench gpu`, with tiny models on a small synthetic edition."""

import json
import os
import shutil
from itertools import product

import pandas as pd
import pytest

pytest.importorskip("torch")

import ccsbench
from ccsbench.models import is_model_directory
from ccsbench_baselines.transformer.corpus import SmilesCorpus

RINGS = [
    "c1ccccc1", "C1CCCCC1", "c1ccncc1", "c1ccco1", "c1cccs1", "C1CCCC1", "C1CCOC1", "C1CCNCC1", "c1cncnc1",
    "C1CC1", "C1CCC1", "c1cscn1", "c1cocn1", "C1CCOCC1", "C1CCSC1", "C1CCCCCC1", "c1cnccn1", "C1CCNC1",
    "C1COC1", "C1CNC1", "C1CSC1", "c1ccon1",
]  # fmt: skip


@pytest.fixture
def fake_editions(tmp_path, raw_dir, monkeypatch):
    monkeypatch.setenv("CCSBENCH_RAW_DIR", str(raw_dir))
    smiles = [chain + ring for chain, ring in product(("NC", "OCC", "CC(=O)N"), RINGS)]
    table = pd.DataFrame({"smiles": smiles, "adduct": "[M+H]+"})
    table["ccs"] = ccsbench.predict(table)["ccs_pred"] + table.index % 7
    custom_edition = ccsbench.build(add=table, name="own", alone=True, data_dir=tmp_path)
    for name in ("core", "paper"):
        splits = {
            "scaffold": custom_edition.manifest["splits"]["random"]
            | {"trains_on": "scaffold", "reports": ["scaffold"]}
        }
        shutil.copytree(custom_edition.folder, tmp_path / "data" / name)
        manifest = custom_edition.manifest | {"edition": name, "official": True, "splits": splits}
        (tmp_path / "data" / name / "manifest.json").write_text(json.dumps(manifest))
    monkeypatch.setenv("CCSBENCH_DATA_DIR", str(tmp_path / "data"))


@pytest.mark.slow
def test_gpu_commands_end_to_end_without_rdkit(fake_editions, cli, tmp_path):
    cli("gpu", "prepare", "--out", "job", "--rehearse")
    corpus = SmilesCorpus.read(tmp_path / "job/smiles-corpus.npz", 100)
    assert len(corpus.smiles) == 40

    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/rdkit.py").write_text("raise ImportError('this machine has no RDKit')")
    remote_environment = {
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "bare"), os.environ.get("PYTHONPATH", "")]),
        "CCSBENCH_DATA_DIR": "none",
        "CCSBENCH_RAW_DIR": "none",
    }
    assert (
        "0 of 6 runs"
        in cli("gpu", "run", "job", "--out", "back", "--minutes", 0, env=remote_environment).stdout
    )
    assert (
        "6 of 6 runs"
        in cli("gpu", "run", "job", "--out", "back", "--workers", 2, env=remote_environment).stdout
    )
    rerun = cli("gpu", "run", "job", "--out", "later", env=remote_environment)
    assert "Training" not in rerun.stderr and is_model_directory(tmp_path / "later/grace-core/scaffold")
    output_files = [path for path in (tmp_path / "back").rglob("*") if path.is_file()]
    assert {path.name for path in output_files} == {"plan.json", "config.json", "predictions.csv"}
    assert not any(str(tmp_path) in path.read_text("utf-8") for path in output_files)

    shutil.rmtree(tmp_path / "back/grace-paper")
    output = cli("gpu", "submit", "back", "--board", "board").stdout
    assert "paper/scaffold: not finished" in output and "published predictions" in output
    standings = ccsbench.leaderboard.show(board=tmp_path / "board")
    assert set(standings["name"]) == {
        f"{model} (rehearsal)" for model in ("grace", "transformer", "graphccs")
    }
