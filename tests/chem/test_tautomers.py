import random
import tarfile

import pytest
from rdkit import Chem

from ccsbench.chem.structures import standardize_structure


@pytest.mark.parametrize(
    ("expected_smiles", "variant"),
    [
        ("NC(=O)CS(=O)C(c1ccccc1)c1ccccc1", "NC(=O)C[S+]([O-])C(c1ccccc1)c1ccccc1"),
        ("CCOP(C)(=O)OCC", "CCO[P+](C)([O-])OCC"),
        ("CS(C)(=O)=O", "C[S+2](C)([O-])[O-]"),
        ("Nc1ccccn1", "N=c1cccc[nH]1"),
        ("Nc1nc2ncccc2c(=O)[nH]1", "N=c1nc(O)c2cccnc2[nH]1"),
        ("c1ccc2[nH]ncc2c1", "c1ccc2n[nH]cc2c1"),
        ("CNC(C)=S", "CN=C(C)S"),
        ("CCNC(=N)N", "CCN=C(N)N"),
        ("CCNC(=N)NC", r"CCN/C(N)=N\C"),
        ("C[N+](C)(C)C(CC(=O)O)COP(=O)([O-])O", "C[N+](C)(C)C(CC(=O)[O-])COP(=O)(O)O"),
        ("CCO", "[CH3:1][CH2:2][OH:3]"),
    ],
)
def test_standardize_structure_selects_conventional_form(expected_smiles, variant):
    as_inchi = Chem.MolToInchi(Chem.MolFromSmiles(variant))
    assert {standardize_structure(text).smiles for text in (expected_smiles, variant, as_inchi)} == {
        Chem.CanonSmiles(expected_smiles)
    }
    assert standardize_structure(variant).inchikey == Chem.MolToInchiKey(Chem.MolFromSmiles(expected_smiles))


@pytest.mark.parametrize(
    "smiles", ["CCn1cc[n+](C)c1", "CCCS(=O)(=O)c1ccc2nc(N)[nH]c2c1", "Cc1cnc[nH]1", "CCN=[N+]=[N-]"]
)
def test_standardize_structure_breaks_ties_consistently(smiles):
    mol = Chem.MolFromSmiles(smiles)
    notations = [Chem.MolToInchi(mol), *Chem.MolToRandomSmilesVect(mol, 5, randomSeed=1)]
    assert len({standardize_structure(text).smiles for text in notations}) == 1


@pytest.mark.slow
def test_standardize_structure_idempotent_and_inchi_consistent(full, raw_dir):
    with tarfile.open(raw_dir / "zinc.tar.gz") as archive:
        zinc = archive.extractfile("zinc.txt").read().decode().split()
    source_smiles = sorted(
        {text for text in full.provenance().query("status == 'kept'")["structure"] if "InChI" not in text}
    )
    rng = random.Random(0)
    texts, mismatch_count = (
        [text for text in rng.sample(source_smiles, 1500) if text] + rng.sample(zinc, 700),
        0,
    )
    for text in texts:
        structure = standardize_structure(text)
        assert standardize_structure(structure.smiles).smiles == structure.smiles
        mismatch_count += (
            standardize_structure(Chem.MolToInchi(Chem.MolFromSmiles(text))).smiles != structure.smiles
        )
    assert mismatch_count <= 0.002 * len(texts)
