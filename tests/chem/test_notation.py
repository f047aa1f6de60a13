import pytest
from rdkit import Chem

from ccsbench.chem.notation import parse_structure
from ccsbench.chem.parsing import StructureError
from ccsbench.chem.structures import standardize_structure


def build_molblock(smiles, property_lines):
    return Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)).replace("M  END", f"{property_lines}\nM  END")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("C[CH]C", "lacks 1 of its hydrogens"),
        ("InChI=1S/C3H6O/c1-2-3-4", "hydrogens"),
        ("CCOCC |LN:2:1.3|", "repeat unit"),
        ("CCO |$Ph;;$|", "'Ph'"),
        ("CC~O", "no definite order"),
        (build_molblock("CCO", "A    1\nBoc"), "'Boc'"),
        (build_molblock("CCO", "M  ALS   3  2 F O   S   "), "choice of elements"),
    ],
    ids=range(7),
)
def test_parse_structure_rejects_incompletely_defined_input(text, message):
    with pytest.raises(StructureError, match=message):
        parse_structure(text)


def test_parse_structure_accepts_nitroxides_and_redundant_labels():
    assert standardize_structure("CC1(C)CCCC(C)(C)N1[O]").formula == "C9H18NO"
    assert parse_structure(build_molblock("CCO", "A    3\nOH"))[0].smiles == "CCO"
