import pandas as pd
import pytest
from rdkit import Chem

from ccsbench.chem.structures import standardize_structure
from ccsbench.data.names.lookup import look_up_offline
from ccsbench.data.names.name_index import NameIndex

FLAT, R_ISOMER, S_ISOMER = "CCC(O)CBr", "CC[C@@H](O)CBr", "CC[C@H](O)CBr"
OTHER_SKELETON = "CC(O)CCBr"


def create_index(*statements):
    """Return the index of rows with a name, a SMILES and a source. The source `lab` is the user's."""
    rows = pd.DataFrame(statements, columns=["name", "id", "source"])
    structures = {smiles: standardize_structure(smiles) for smiles in rows["id"]}
    ions = pd.DataFrame(
        [(item.smiles, item.inchikey) for item in structures.values()],
        list(structures),
        ["smiles", "inchikey"],
    )
    return NameIndex(ions, rows.assign(reason="", file="", row=0, cas="", is_own=rows["source"] == "lab"))


def find_structure(name, *statements):
    return look_up_offline(name, create_index(*statements), lambda structure: True)


@pytest.mark.parametrize(
    ("smiles_by_source", "expected"),
    [
        ({"a": FLAT, "b": FLAT, "c": R_ISOMER}, R_ISOMER),
        ({"a": R_ISOMER, "b": S_ISOMER, "c": S_ISOMER}, S_ISOMER),
        ({"a": R_ISOMER, "b": S_ISOMER}, FLAT),
        ({"a": R_ISOMER, "b": R_ISOMER, "lab": FLAT}, FLAT),
        ({"a": FLAT, "b": FLAT, "c": OTHER_SKELETON}, FLAT),
        ({"a": "C/C=C/[C@H](O)[C@H](C)Br", "b": "C/C=C/[C@H](O)[C@@H](C)Br"}, "C/C=C/[C@H](O)C(C)Br"),
        ({"a": "C/C=C/[C@H](O)CBr", "b": "C/C=C\\[C@H](O)CBr"}, "CC=C[C@H](O)CBr"),
    ],
)
def test_look_up_offline_keeps_supported_stereochemistry(smiles_by_source, expected):
    result = find_structure(
        "testol", *(("Testol", smiles, source) for source, smiles in smiles_by_source.items())
    )
    assert result.structure.smiles == Chem.CanonSmiles(expected)


def test_look_up_offline_refuses_tied_skeletons():
    result = find_structure("testol", ("testol", FLAT, "a"), ("testol", OTHER_SKELETON, "b"))
    assert result.structure is None and len(result.alternatives) == 2


@pytest.mark.parametrize(
    "statements",
    [
        [("testol|otherol|TOL", FLAT, "a"), ("otherol", OTHER_SKELETON, "b")],
        [("testol|caffeine|TOL", FLAT, "a")],
        [("testol 3-O-glucoside|testol 7-O-glucoside|TOL", FLAT, "a")],
    ],
)
def test_look_up_offline_distrusts_contradicted_synonyms(statements):
    assert find_structure("TOL", *statements).structure is None


@pytest.mark.parametrize(
    ("name", "expected_note"), [("L-Testol", "partial match"), ("testol|TOL", "list of synonyms")]
)
def test_look_up_offline_reports_weak_evidence(name, expected_note):
    result = find_structure("testol", (name, R_ISOMER, "a"))
    assert result.structure.smiles == Chem.CanonSmiles(R_ISOMER) and expected_note in result.note


def test_look_up_offline_merges_partially_matching_enantiomers():
    statements = [("L-Testol", R_ISOMER, "a"), ("L-Testol", R_ISOMER, "b"), ("D-Testol", S_ISOMER, "a")]
    result = find_structure("testol", *statements)
    assert result.structure.smiles == Chem.CanonSmiles(FLAT) and "2 stereoisomers" in result.note
