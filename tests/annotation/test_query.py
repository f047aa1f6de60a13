import pandas as pd
import pytest

import ccsbench

# Invented values.
ROWS = [
    ("Caffeine", "Cn1cnc2c1c(=O)n(C)c(=O)n2C", 140),
    ("Gabapentin", "NCC1(CC(=O)O)CCCCC1", 139),
    ("FA(20:4)", "O=C(O)CCCCCCCC1CCC2C3CCC=CC3C2C1", 181),
    ("Arachidonic acid", r"CCCCC/C=C\C/C=C\C/C=C\C/C=C\CCCC(=O)O", 182),
    ("LPC 16:0", "CCCCCCCCCCCCCCCC(=O)OCC(O)COP(=O)([O-])OCC[N+](C)(C)C", 231),
    ("(S)-Testol", "CC[C@H](O)CBr", 120),
    ("", "NCCCCC(=O)O", 121),
]


@pytest.fixture(scope="module")
def edition(tmp_path_factory):
    table = pd.DataFrame(ROWS, columns=["name", "smiles", "ccs"]).assign(adduct="[M+H]+")
    return ccsbench.build(add=table, name="lab", alone=True, data_dir=tmp_path_factory.mktemp("query"))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("58-08-2", [140]),
        ("guaranine", [140]),
        ("5-aminovaleric acid", [121]),
        ("GABA", []),
        ("FA 20:4", [182]),
        ("PC 16:0", []),
        ("LysoPC(16:0)", [231]),
        ("1975-05-08", []),
    ],
)
def test_search_finds_only_the_named_compound(edition, query, expected):
    assert ccsbench.search(query, edition=edition)["ccs"].tolist() == expected


@pytest.mark.parametrize(
    ("query", "is_partial"), [("gabapen", True), ("testol", True), ("gabapentin", False)]
)
def test_search_notes_partial_match(edition, query, is_partial):
    (note,) = ccsbench.search(query, edition=edition)["note"]
    assert ("partial match" in note) == is_partial


def test_search_resolves_names_in_full_edition(full):
    def search_skeletons(query):
        return set(ccsbench.search(query, edition=full)["inchikey"].str[:14])

    assert search_skeletons("58-08-2") == {"RYYVLZVUVIJVGH"}
    assert search_skeletons("GABA") <= {"BTCSSZJGUNDROE"}
    assert search_skeletons("DHA") == {"MBMBGCFOFBJSGT"}
    fatty_acids = ccsbench.search("FA 20:4", edition=full)
    assert "YZXBAPSDXZZRGB" in set(fatty_acids["inchikey"].str[:14])
    assert not fatty_acids["smiles"].str.contains("1").any()
    assert set(ccsbench.search("dexamethasone", edition=full)["name"].str.lower()) == {"dexamethasone"}
