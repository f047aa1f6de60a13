import pytest

from ccsbench.chem.stereo import is_less_specific
from ccsbench.chem.structures import standardize_structure


@pytest.mark.parametrize(
    ("smiles", "other_smiles", "expected"),
    [
        ("CC(O)C(N)C(=O)O", "C[C@@H](O)[C@H](N)C(=O)O", True),
        ("CC(O)[C@H](N)C(=O)O", "C[C@@H](O)[C@H](N)C(=O)O", True),
        ("CC(O)[C@@H](N)C(=O)O", "C[C@@H](O)[C@H](N)C(=O)O", False),
        ("C[C@H](O)[C@H](N)C(=O)O", "C[C@@H](O)[C@H](N)C(=O)O", False),
        ("CC=C[C@H](C)O", "C/C=C/[C@H](C)O", True),
        (r"C/C=C\C(C)O", "C/C=C/[C@H](C)O", False),
        ("CC(N)C(=O)O", "[13CH3][C@H](N)C(=O)O", False),
    ],
)
def test_is_less_specific_stereo_and_isotopes(smiles, other_smiles, expected):
    assert (
        is_less_specific(standardize_structure(smiles).smiles, standardize_structure(other_smiles).smiles)
        == expected
    )
