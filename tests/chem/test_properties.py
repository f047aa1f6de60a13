import pytest
from rdkit.Chem.Scaffolds import MurckoScaffold

from ccsbench.chem.properties import compute_molecule_properties
from ccsbench.chem.structures import standardize_structure


def test_compute_molecule_properties_keto_enol_tautomer_hash():
    keto, enol = standardize_structure("CC(=O)CC(C)=O"), standardize_structure("CC(=O)C=C(C)O")
    assert keto.skeleton != enol.skeleton
    assert (
        compute_molecule_properties(keto.smiles).tautomer == compute_molecule_properties(enol.smiles).tautomer
    )


def test_compute_molecule_properties_scaffold_matches_rdkit():
    assert compute_molecule_properties("CCCCCCCC(=O)O").scaffold == ""
    for smiles in ("c1ccccc1/C=C/c1ccccc1", r"c1ccccc1/C=C\c1ccccc1", "Cn1cnc2c1c(=O)n(C)c(=O)n2C"):
        assert compute_molecule_properties(smiles).scaffold == MurckoScaffold.MurckoScaffoldSmiles(smiles)


@pytest.mark.parametrize(
    ("smiles", "expected"),
    [
        ("CCCCCCCCCCCCCCCC(=O)O", "lipid"),
        ("OC(=O)C(F)(F)C(F)(F)C(F)(F)C(F)(F)F", "perfluorinated"),
        ("NCC(=O)NC(C)C(=O)O", "peptide"),
        ("CC12CCC(=O)C=C1CCC1C2CCC2(C)C(O)CCC12", "steroid"),
        ("Nc1ncnc2c1ncn2C1OC(CO)C(O)C1O", "nucleoside"),
        ("OCC1OC(O)C(O)C(O)C1O", "carbohydrate"),
        ("O=c1cc(-c2ccccc2)oc2ccccc12", "flavonoid"),
        ("CC(N)C(=O)O", "amino acid"),
        ("c1ccncc1", "heterocycle"),
        ("Oc1ccccc1", "benzenoid"),
        ("CCCO", "aliphatic"),
    ],
)
def test_compute_molecule_properties_chemical_class(smiles, expected):
    assert compute_molecule_properties(smiles).chemical_class == expected
