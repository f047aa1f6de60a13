import pytest
from rdkit import Chem

from ccsbench.chem.adducts import parse_adduct
from ccsbench.chem.ions import matches_mz
from ccsbench.chem.structures import StructureError, standardize_structure

PROTONATED, BARE_CATION = parse_adduct("[M+H]+"), parse_adduct("[M]+")
TOSYLATE_SALT = "NCCO.Cc1ccc(cc1)S(=O)(=O)O"


def test_standardize_structure_strips_salt_with_note():
    for salt in ("CC(=O)[O-].[Na+]", "CC(=O)O[Na]"):
        acid = standardize_structure(salt)
        assert (acid.smiles, acid.notes) == ("CC(=O)O", ("removed [Na+]",))
        assert acid.mass == pytest.approx(60.0211, abs=1e-4)


def test_standardize_structure_selects_fragment_by_mz():
    assert (
        standardize_structure(TOSYLATE_SALT, lambda fragment: matches_mz(fragment, PROTONATED, 62.06)).smiles
        == "NCCO"
    )
    with pytest.raises(StructureError, match="mixture"):
        standardize_structure(TOSYLATE_SALT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cl[Pt]Cl.N.N", "metal"),
        ("CCO ethanol", "space"),
        ("CCCC CCCC(=O)O", "space"),
        ("", "no structure"),
        ("*CC(=O)O", "wildcard"),
        ("N/A", "not a valid SMILES"),
        ("CCOé", "not a valid SMILES"),
        ("InChI=1S/nonsense", "not a valid InChI"),
        ("C" * 501, "500 heavy atoms"),
        ("C1" + "c2ccc(cc2)C" * 10 + "1", "300 rings"),
        ("C" * 10_001, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_standardize_structure_rejects_invalid_input(text, message):
    with pytest.raises(StructureError, match=message):
        standardize_structure(text)


@pytest.mark.parametrize(
    ("text", "expected_smiles"),
    [
        ("[NH3+]CC(=O)[O-]", "NCC(=O)O"),
        ("Oc1ccccn1", "O=c1cccc[nH]1"),
        (Chem.MolToInchi(Chem.MolFromSmiles("CC(N)=O")), "CC(N)=O"),
        ("[H]/N=C(/N)NCC(=O)O", "N=C(N)NCC(=O)O"),
    ],
)
def test_standardize_structure_equivalent_notations(text, expected_smiles):
    assert standardize_structure(text).smiles == Chem.CanonSmiles(expected_smiles)
    assert standardize_structure(text).inchikey == Chem.MolToInchiKey(Chem.MolFromSmiles(expected_smiles))


def test_standardize_structure_preserves_stereo_and_isotopes():
    assert "@" in standardize_structure("C[C@H](N)C(=O)O").smiles
    labelled, glycine = standardize_structure("[2H]C([2H])(N)C(=O)O"), standardize_structure("NCC(=O)O")
    assert labelled.mass == pytest.approx(77.0446, abs=1e-4)
    assert labelled.skeleton == glycine.skeleton
    assert labelled.molecule != glycine.molecule


def test_standardize_structure_notes_stereo_group():
    assert "stereo group" in standardize_structure("C[C@H](N)C(=O)O |&1:1|").notes[0]
