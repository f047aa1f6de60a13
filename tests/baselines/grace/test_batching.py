import numpy as np
import pytest

from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.chem.conformers import ConformerSettings

torch = pytest.importorskip("torch")

from ccsbench_baselines.grace.batching import ConformerDataset
from ccsbench_baselines.grace.features import build_conformer_arrays


def test_pack_without_hydrogens_preserves_coordinates():
    ensembles = get_or_generate_conformers(["[2H]OCC", "NCCS(=O)(=O)O"], ConformerSettings(2))
    arrays = build_conformer_arrays(ensembles)
    all_atoms, heavy = (
        ConformerDataset(arrays, hydrogens).pack(np.array([0, 1]), 2) for hydrogens in (True, False)
    )
    assert heavy["atoms"].tolist() == [3, 7]
    atoms = [
        batch["coordinates"][(batch["tokens"] > 3) & (batch["tokens"] != 8)] for batch in (all_atoms, heavy)
    ]
    torch.testing.assert_close(*atoms)
