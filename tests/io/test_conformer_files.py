import numpy as np
import pandas as pd
from rdkit import Chem

import ccsbench


def test_write_conformers_agrees_between_sdf_and_parquet(tmp_path):
    for name in ("out.sdf", "out.parquet"):
        ccsbench.conformers(["C[C@H](N)CO", "not a\n$$$$\nstructure"], tmp_path / name, count=2)
    table = pd.read_parquet(tmp_path / "out.parquet")
    *mols, failure = Chem.SDMolSupplier(str(tmp_path / "out.sdf"), removeHs=False)
    assert list(table["conformers"]) == [len(mols), failure.GetNumAtoms()] == [2, 0]
    assert failure.GetIntProp("row") == table["row"][1] and failure.GetProp("route")
    for mol, positions in zip(mols, table["coordinates"][0], strict=True):
        positions = np.stack(positions)
        assert Chem.MolToSmiles(Chem.RemoveHs(mol)) == table["smiles"][0] == "C[C@H](N)CO"
        assert [atom.GetAtomicNum() for atom in mol.GetAtoms()] == list(table["elements"][0])
        np.testing.assert_allclose(mol.GetConformer().GetPositions(), positions, atol=1e-4)
        assert 1.45 < np.linalg.norm(positions[0] - positions[1]) < 1.6  # a C-C bond, in Å
