import pytest

from ccsbench.chem.lipids.matching import LipidQuery
from ccsbench.chem.notation import parse_structure


@pytest.mark.parametrize(
    ("query", "match", "other_isomer"),
    [
        ("PC 34:1", "PC 18:0/16:1(9Z)", "PE 37:1"),
        ("PC 16:0_18:1", "PC 18:1(11Z)/16:0", "PC 18:0/16:1"),
        ("PC 16:0/18:1", "PC 16:0/18:1(11Z)", "PC 18:1/16:0"),
        ("PC O-34:2", "PC O-16:0/18:2", "PC P-16:0/18:1"),
        ("FA 18:1(9Z)", "CCCCCCCCC=CCCCCCCCC(=O)O", "FA 18:1(9E)"),
        ("FA 18:1(9Z)", "FA 18:1(9Z)", "FA 18:1(11Z)"),
        ("FA 12:1", "FA 12:1(5Z)", "OC(=O)CCCCCC1CCCCC1"),
        ("GalCer 34:1;O2", "GalCer 18:1;O2/16:0", "GlcCer 18:1;O2/16:0"),
    ],
)
def test_matches_structure_excludes_other_isomers(query, match, other_isomer):
    lipid, structures = LipidQuery(query), [parse_structure(text)[0] for text in (match, other_isomer)]
    assert {structure.formula for structure in structures} == {lipid.formula}
    assert [lipid.matches_structure(item.smiles, is_named=False) for item in structures] == [True, False]
