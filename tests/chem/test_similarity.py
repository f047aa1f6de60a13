import numpy as np
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from ccsbench.chem.similarity import compute_nearest_similarity


def test_compute_nearest_similarity_matches_rdkit(sample):
    assert compute_nearest_similarity(["C" * 16 + "(=O)O"], ["C" * 24 + "(=O)O"]) == pytest.approx(
        0.68, abs=0.005
    )
    smiles = [*sample.records()["smiles"][:100], *sample.fold("gpcl", "test")["smiles"]]
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    counts = [generator.GetSparseCountFingerprint(Chem.MolFromSmiles(s)) for s in smiles]
    expected = [max(DataStructs.BulkTanimotoSimilarity(query, counts[1::2])) for query in counts[::2]]
    np.testing.assert_allclose(compute_nearest_similarity(smiles[::2], smiles[1::2]), expected, atol=1e-6)
