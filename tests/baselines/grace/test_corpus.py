"""The pretraining corpus contains no molecule that a split holds out."""

import pandas as pd
import pytest
from rdkit import Chem

import ccsbench
from ccsbench import CCSBenchError
from ccsbench.errors import InputError

pytest.importorskip("torch")

from ccsbench_baselines.grace.corpus import select_default_molecules, write_corpus
from ccsbench_baselines.grace.pretraining import CORPUS_KIND
from ccsbench_baselines.neural.arrays import read_arrays

UNRELATED_SMILES = "c1cc(I)ccc1C(F)Br"


@pytest.fixture(scope="module")
def custom_edition(tmp_path_factory):
    """Synthetic values, for alcohols and amines that each have a distinct atom count."""
    smiles = ["C" * chain + "[C@H](F)" + end for chain in range(1, 16) for end in "ON"]
    table = pd.DataFrame({"smiles": smiles, "adduct": "[M+H]+"})
    table["ccs"] = ccsbench.predict(table)["ccs_pred"]
    return ccsbench.build(add=table, name="own", alone=True, data_dir=tmp_path_factory.mktemp("editions"))


def count_atoms(smiles):
    return sorted(Chem.AddHs(Chem.MolFromSmiles(text)).GetNumAtoms() for text in smiles)


@pytest.mark.slow
def test_write_corpus_excludes_held_out_molecules(custom_edition, cli, tmp_path):
    held_out = pd.concat([custom_edition.fold("random", fold) for fold in ("validation", "test")])["smiles"]
    without_stereo = [Chem.MolToSmiles(Chem.MolFromSmiles(text), isomericSmiles=False) for text in held_out]
    (tmp_path / "list.smi").write_text("\n".join([UNRELATED_SMILES, *without_stereo]))
    result = cli(
        "grace",
        "corpus",
        "list.smi",
        "--edition",
        custom_edition.folder,
        "--split",
        "random",
        "--out",
        "c.npz",
    )
    assert f"Excluded {len(held_out)} rows: row 2 (held out)" in result.stderr
    atom_counts = read_arrays(tmp_path / "c.npz", CORPUS_KIND)[0]["atoms"]
    assert sorted(atom_counts) == count_atoms(
        [UNRELATED_SMILES, *custom_edition.fold("random", "train")["smiles"]]
    )


def test_write_corpus_checks_all_editions_by_default(custom_edition, tmp_path):
    test_smiles = custom_edition.fold("random", "test")["smiles"].iloc[0]
    molecules = write_corpus(
        [test_smiles, "CN1C=NC2=C1C(=O)N(C)C(=O)N2C", UNRELATED_SMILES],  # caffeine is in core
        tmp_path / "c.npz",
        data_dir=custom_edition.folder.parent,
    )
    assert [molecule.smiles for molecule in molecules] == [Chem.CanonSmiles(UNRELATED_SMILES)]
    assert list(read_arrays(tmp_path / "c.npz", CORPUS_KIND)[0]["atoms"]) == count_atoms([UNRELATED_SMILES])
    with pytest.raises(InputError, match="corpus is empty"):
        write_corpus([test_smiles], tmp_path / "c.npz", data_dir=custom_edition.folder.parent)
    with pytest.raises(CCSBenchError, match="scafold"):
        write_corpus([UNRELATED_SMILES], tmp_path / "c.npz", edition=custom_edition, splits=["scafold"])


def test_select_default_molecules_nests_and_excludes(raw_dir, monkeypatch):
    monkeypatch.setenv("CCSBENCH_RAW_DIR", str(raw_dir))
    small, large = select_default_molecules(50, set()), select_default_molecules(100, set())
    assert len(large) == 100 and set(small) < set(large)
    assert any("CCCCCCCC" in molecule.smiles for molecule in small)
    replaced = select_default_molecules(50, {molecule.group_hash for molecule in small})
    assert len(replaced) == 50 and not set(replaced) & set(small)
