import pytest
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from ccsbench.chem.adducts import parse_adduct
from ccsbench.chem.formulas import parse_formula
from ccsbench_baselines.graphccs.ion_builder import ADDUCT_EDITS, build_ion_mol

ACETIC_ACID = "CC(=O)O"


def count_hydrogens(atom):
    return sum(neighbour.GetAtomicNum() == 1 for neighbour in atom.GetNeighbors()) + atom.GetTotalNumHs()


@pytest.mark.parametrize("adduct", ADDUCT_EDITS)
def test_build_ion_mol_formula(adduct):
    smiles = "CN(C)CC(O)CC(=O)O"
    expected = parse_formula(rdMolDescriptors.CalcMolFormula(Chem.MolFromSmiles(smiles)))
    expected.update(dict(parse_adduct(adduct).atoms))
    assert parse_adduct(adduct).name == adduct
    assert parse_formula(rdMolDescriptors.CalcMolFormula(build_ion_mol(smiles, adduct))) == expected


def test_build_ion_mol_deprotonation_site_matches_original():
    ion = build_ion_mol(ACETIC_ACID, "[M-H]-")
    assert [count_hydrogens(atom) for atom in ion.GetAtoms()][:4] == [2, 0, 0, 1]
    assert Chem.GetFormalCharge(ion) == 0


def test_build_ion_mol_without_hydrogens_is_unchanged():
    assert build_ion_mol("FC(F)(F)F", "[M-H]-").GetNumAtoms() == 5
