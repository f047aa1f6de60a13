from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.chem.structures import standardize_structure


def test_remove_isotope_labels_gives_unlabelled_smiles():
    labelled = standardize_structure("[2H]C([2H])([2H])[13C@H]([15NH2])C(=O)O").smiles
    assert remove_isotope_labels(labelled) == standardize_structure("C[C@H](N)C(=O)O").smiles
