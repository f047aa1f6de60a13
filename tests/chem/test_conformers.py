import json
import sqlite3
import time

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

from ccsbench import CCSBenchError, embedding
from ccsbench.chem import conformer_cache, conformers
from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.chem.conformers import ConformerSettings, build_mol_with_conformers, embed_conformers

ALANINE = "C[C@H](N)C(=O)O"
LIPID = Chem.CanonSmiles(
    r"CCCCCCCC/C=C\CCCCCCCC(=O)OC[C@H](COP(=O)([O-])OCC[N+](C)(C)C)OC(=O)CCCCCCCCCCCCCCC"
)


@pytest.fixture
def cache_path(tmp_path, monkeypatch):
    monkeypatch.setenv("CCSBENCH_CACHE_DIR", str(tmp_path / "cache"))
    get_or_generate_conformers([])
    return next((tmp_path / "cache").rglob("*.sqlite"))


def test_embed_conformers_matches_etkdg_and_mmff():
    mol = Chem.AddHs(Chem.MolFromSmiles(ALANINE))
    parameters = AllChem.ETKDGv3()
    parameters.randomSeed = 42
    AllChem.EmbedMolecule(mol, parameters)
    AllChem.MMFFOptimizeMolecule(mol)
    ensemble = embed_conformers(ALANINE, ConformerSettings())
    assert (ensemble.route, ensemble.force_field) == ("etkdg", "MMFF94")
    np.testing.assert_allclose(ensemble.coordinates[0], mol.GetConformer().GetPositions(), atol=1e-4)


def test_embed_conformers_preserves_lipid_stereochemistry():
    ensemble = embed_conformers(LIPID, ConformerSettings())
    mol = build_mol_with_conformers(LIPID, ensemble)
    lengths = Chem.Get3DDistanceMatrix(mol)[Chem.GetAdjacencyMatrix(mol) > 0]
    assert ensemble.route == "random start"
    assert 0.9 < lengths.min() < lengths.max() < 1.8
    Chem.RemoveStereochemistry(mol)
    Chem.AssignStereochemistryFrom3D(mol)
    assert Chem.MolToInchiKey(mol) == Chem.MolToInchiKey(Chem.MolFromSmiles(LIPID))


def test_embed_conformers_reports_fallback_routes():
    impossible_bridge = embed_conformers("C[C@]12CC[C@](O)(CC1)C2", ConformerSettings())
    mirrored = embed_conformers("C[C@]12CC[C@@](O)(CC1)C2", ConformerSettings())
    assert {impossible_bridge.route, mirrored.route} == {"etkdg", "random start, stereo not enforced"}
    assert embed_conformers("OB(O)c1ccccc1", ConformerSettings()).force_field == "UFF"
    too_large = embed_conformers("C" * 200, ConformerSettings())
    assert (len(too_large), too_large.route) == (0, "more than 512 atoms")


def test_get_or_generate_conformers_cache_key(cache_path, monkeypatch):
    first = get_or_generate_conformers([ALANINE, "CCO", "C" * 200])
    assert len(get_or_generate_conformers(["CCO"], ConformerSettings(count=3))["CCO"]) == 3
    monkeypatch.setattr(conformer_cache, "embed_conformers", None)
    second = get_or_generate_conformers(["C" * 200, "CCO", ALANINE, "CCO"])
    assert list(second) == ["C" * 200, "CCO", ALANINE]
    for smiles, ensemble in first.items():
        assert second[smiles].route == ensemble.route
        np.testing.assert_array_equal(second[smiles].coordinates, ensemble.coordinates)


def test_get_or_generate_conformers_commits_before_interrupt(cache_path, monkeypatch):
    chains = ["C" * length for length in range(1, 13)]

    def embed_until_killed(smiles, settings):
        if smiles == chains[-1]:
            raise KeyboardInterrupt
        return embed_conformers("C", settings)

    monkeypatch.setattr(conformer_cache, "embed_conformers", embed_until_killed)
    with pytest.raises(KeyboardInterrupt):
        get_or_generate_conformers(chains)
    assert sqlite3.connect(cache_path).execute("SELECT count(*) FROM results").fetchone() == (10,)


def test_get_or_generate_conformers_timeout_not_cached(cache_path, monkeypatch):
    monkeypatch.setattr(conformers, "TIMEOUT_SECONDS", 0.01)
    monkeypatch.setattr(conformers, "_embed_with_route", lambda *_: time.sleep(0.02))
    assert get_or_generate_conformers(["CCN"])["CCN"].route == "embedding timed out"
    assert not sqlite3.connect(cache_path).execute("SELECT * FROM results").fetchall()


def test_get_or_generate_conformers_corrupt_cache(cache_path):
    cache_path.write_text("not a database" * 20)
    with pytest.raises(CCSBenchError, match=r"\.sqlite"):
        get_or_generate_conformers(["CCO"])


def test_conformers_command_reports_every_row(cli, tmp_path):
    (tmp_path / "in.csv").write_text("name;SMILES\nethanol;OCC\ntypo;C(C\nacetate;CC(=O)[O-].[Na+]\n")
    result = cli("conformers", "in.csv", "--count", 2, "--out", "out.csv", "--json")
    assert json.loads(result.stdout) == {"rows": 3, "failed": 1, "routes": {"etkdg": 2}}
    assert "row 3" in result.stderr
    report = pd.read_csv(tmp_path / "out.csv")
    assert report[["row", "conformers"]].to_numpy().tolist() == [[2, 2], [3, 0], [4, 2]]
    assert list(embedding.conformers(["OCC", "CC(=O)[O-]"])["smiles"]) == ["CCO", "CC(=O)O"]
