from contextlib import suppress
from itertools import product

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pygoslin.domain.LipidExceptions import LipidException
from pygoslin.parser.Parser import LipidParser
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from ccsbench.chem.formulas import parse_formula
from ccsbench.chem.lipids.head_groups import LIPID_CLASSES
from ccsbench.chem.lipids.parser import build_lipid_smiles, is_lipid_name, is_sum_composition
from ccsbench.errors import InputError


@pytest.fixture(scope="module")
def goslin_parser():
    return LipidParser()


def compute_formula(name):
    return CalcMolFormula(Chem.MolFromSmiles(build_lipid_smiles(name)))


def compute_inchikey(name):
    return Chem.MolToInchiKey(Chem.MolFromSmiles(build_lipid_smiles(name)))


@pytest.mark.parametrize(
    ("names", "inchikey"),
    [
        (
            ["PC(16:0/18:1(9Z))", "PC(34:1)", "PC 34:01", "pc34:1", "PC 16:0_18:1"],
            "WTJKGGKOPKCXLL-VYOBOKEXSA-N",
        ),
        (["Cer(d18:1/16:0)", "Cer 34:1;O2", "Cer 18:1;2O/16:0", "Cer(34:1)"], "YDNKGFDKKRUKPY-TURZORIXSA-N"),
        (["CE 18:1", "CE(18:1(9Z))"], "RJECHNNFRHZQKU-RMUVNZEASA-N"),
        (["FA 22:6", "FA(22:6(4Z,7Z,10Z,13Z,16Z,19Z))"], "MBMBGCFOFBJSGT-KUBAVDMBSA-N"),
    ],
)
def test_build_lipid_smiles_matches_known_inchikey(names, inchikey):
    assert {compute_inchikey(name) for name in names} == {inchikey}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("LPE 18:0", "C23H48NO7P"),
        ("LysoPC(16:0/0:0)", "C24H50NO7P"),
        ("SM(d34:1)", "C39H79N2O6P"),
        ("Cer 42:2;O2", "C42H81NO3"),
        ("Cer(t18:0/24:0)", "C42H85NO4"),
        ("GlcCer 38:01 OH", "C44H85NO9"),
        ("PE(p38:4)", "C43H78NO7P"),
        ("PE O-38:5", "C43H78NO7P"),
        ("PC(O-16:0/2:0)", "C26H54NO7P"),
        ("TG 52:2", "C55H102O6"),
        ("DG(16:0/18:1/0:0)", "C37H70O5"),
        ("CL 72:8", "C81H142O17P2"),
        ("PIP2 38:4", "C47H85O19P3"),
        ("CAR 2:0", "C9H17NO4"),
    ],
)
def test_build_lipid_smiles_formula(name, expected):
    assert compute_formula(name) == expected


@pytest.mark.parametrize(
    "name", ["PC(34:0)", "PC 16:0_18:0", "PC(16:0/18:1)", "FA 18:1", "SM 34:01", "PC 36:00 HETE", "FA 18:0;O"]
)
def test_is_sum_composition_true_for_underspecified_names(name):
    assert is_sum_composition(name)


@pytest.mark.parametrize(
    "name",
    ["LPC(16:0)", "PC(16:0/18:1(9Z))", "PC 16:0_16:0", "PE (18:1/18:1) (del9-cis)", "Oleic Acid (18:1)", ""],
)
def test_is_sum_composition_false_for_other_names(name):
    assert not is_sum_composition(name)


@pytest.mark.parametrize(
    "name",
    [
        "XY 34:1",
        "PC 4:9",
        "TG 16:0_18:1",
        "FA 18:2(9Z)",
        "FA 18:1(18Z)",
        "SM 18:1",
        "PC 36:0 HETE",
        "FA O-18:0",
    ],
)
def test_build_lipid_smiles_rejects_invalid_names(name):
    with pytest.raises(InputError, match="lipid name"):
        build_lipid_smiles(name)


@pytest.mark.parametrize("smiles", ["CCO", "[CH3:1]O", "c1:c:c:c:c:c:1", "CN(C)C1CC1", "InChI=1S/CH4/h1H4"])
def test_is_lipid_name_false_for_structures(smiles):
    assert not is_lipid_name(smiles)


def test_build_lipid_smiles_preserves_sum_composition():
    for carbons, bonds in product(range(24, 51), range(9)):
        name = f"PC {carbons}:{bonds}"
        if carbons < 3 * bonds + 2:  # each of the two chains needs more than 3 carbons per double bond
            with pytest.raises(InputError, match="cannot add up"):
                build_lipid_smiles(name)
        else:
            assert compute_formula(name) == f"C{carbons + 8}H{2 * (carbons - bonds) + 16}NO8P"


CHAIN = r"(O-|P-|d|t)?[0-9]{1,2}:[0-3](\([0-9]{1,2}[EZ]?(,[0-9]{1,2}[EZ])?\))?(;O[1-4]?)?(\(d[0-9]\))?"
CHAINS = st.from_regex(rf"{CHAIN}([/_]{CHAIN}){{0,2}}", fullmatch=True)


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.sampled_from(sorted(LIPID_CLASSES)),
    CHAINS | st.text("0123456789:/_;()OPZEd-, ", max_size=12) | st.text(),
)
def test_build_lipid_smiles_is_valid_or_raises(lipid_class, remainder):
    name = f"{lipid_class} {remainder}"
    is_underspecified = is_sum_composition(name)
    try:
        smiles = build_lipid_smiles(name)
    except InputError:
        return
    assert Chem.GetFormalCharge(Chem.MolFromSmiles(smiles)) == 0
    assert is_underspecified or name.count(":") >= LIPID_CLASSES[lipid_class].chain_count


@pytest.mark.parametrize("lipid_class", ["PC", "LPE", "DG", "TG", "FA", "Cer", "SM", "HexCer", "SPB"])
def test_build_lipid_smiles_formula_matches_pygoslin(lipid_class, goslin_parser):
    first_chains = [
        "18:1",
        "d18:1",
        "t18:0",
        "18:1;O2",
        "18:1;2OH",
        "18:1(OH)",
        "O-16:0",
        "P-18:1",
        "18:1p",
        "24:0",
    ]
    first_chains += ["34:1", "34:1;O3", "d34:1", "d42:1(OH)"]
    comparison_count = 0
    for first_chain, remainder in product(first_chains, ["", "/16:0", "_16:0;O", "/16:0;2OH", "/16:0/18:1"]):
        for name in (f"{lipid_class} {first_chain}{remainder}", f"{lipid_class}({first_chain}{remainder})"):
            with suppress(InputError, LipidException):
                actual, expected = compute_formula(name), goslin_parser.parse(name).get_sum_formula()
                assert parse_formula(actual) == parse_formula(expected), name
                comparison_count += 1
    assert comparison_count >= 5


def test_build_lipid_smiles_formula_matches_ms_dial(raw_dir):
    features = pd.read_csv(raw_dir / "msdial_features.csv").drop_duplicates("Metabolite name")
    supported = features[features["Metabolite name"].str.split().str[0].isin(list(LIPID_CLASSES))]
    supported = supported[~supported["Metabolite name"].str.contains("(d", regex=False)]
    assert len(supported) > 1400
    assert (supported["Metabolite name"].map(compute_formula) == supported["Formula"]).mean() > 0.99


@pytest.mark.parametrize(
    ("name", "standard_name"),
    [
        ("PE 36:2|PE 18:1_18:1", "PE 18:1_18:1"),
        ("PC 34:1; PC 16:0-18:1; [M+H]+", "PC 16:0_18:1"),
        ("SM 34:1;2O|SM 18:1;2O/16:0", "SM d18:1/16:0"),
        ("no MS2: PC(16:0_18:1)+H", "PC 16:0_18:1"),
        ("LPC 14:1-SN2", "LPC 14:1"),
        ("TAG 52:2-FA18:1", "TG 52:2"),
        ("TG 18:1_34:1", "TG 52:2"),
        ("CL 36:4_36:4", "CL 72:8"),
        ("CL(1'-[16:0/18:0],3'-[16:0/18:0])[rac]", "CL 16:0/18:0/16:0/18:0"),
        ("DG(18:1n7/0:0/20:3n6)", "DG(18:1(11Z)/0:0/20:3(8Z,11Z,14Z))"),
        ("SM 18:1(4E);3OH/16:0", "SM d18:1/16:0"),
        ("Cer 18:1;(OH)2/24:0;2OH", "Cer(d18:1/h24:0)"),
        ("Cer(m18:1/16:0)", "Cer 34:1;O"),
        ("PE(DM18:0/16:0)", "PE P-18:0/16:0"),
        ("FAHFA(16:0/9-O-18:0)", "FAHFA 16:0/18:0;O"),
    ],
)
def test_build_lipid_smiles_accepts_name_variants(name, standard_name):
    assert compute_inchikey(name) == compute_inchikey(standard_name)


@pytest.mark.parametrize(
    ("name", "smiles"),
    [
        ("FA i-15:0", "CC(C)CCCCCCCCCCCC(=O)O"),
        ("FA a-15:0", "CCC(C)CCCCCCCCCCC(=O)O"),
        ("FAHFA(16:0/5-O-18:0)", "CCCCCCCCCCCCCCCC(=O)OC(CCCCCCCCCCCCC)CCCC(=O)O"),
        ("SPB m18:0", "CCCCCCCCCCCCCCC[C@@H](O)[C@H](C)N"),
    ],
)
def test_build_lipid_smiles_branches_estolides_deoxy_bases(name, smiles):
    assert compute_inchikey(name) == Chem.MolToInchiKey(Chem.MolFromSmiles(smiles))


@pytest.mark.parametrize(
    "name",
    [
        "PE-Cer(d16:1/18:0)", "PI-Cer(t18:0/24:0)", "PE-NMe(16:0/18:1)", "PE-NMe2(16:0/18:1)",
        "PGP(16:0/18:1)",
        "CDP-DG(i-19:0/a-13:0)", "DGCC(16:0/20:5)", "CL(8:0/i-14:0/18:2(9Z,11Z)/a-25:0)[rac]",
        "TG(14:1(9Z)/22:0/o-18:0)", "PC(16:1(9Z)/P-18:1(9Z))", "SM 18:1;OH/16:0", "Cer(m18:0/24:1(15Z))",
        "FA 18:1;(OH)2", "Cer 18:0;1OH,3OH,4OH/24:0", "PIP2[4',5'](16:0/18:1)",
    ],
)  # fmt: skip
def test_build_lipid_smiles_rare_classes_match_pygoslin(name, goslin_parser):
    assert parse_formula(compute_formula(name)) == parse_formula(goslin_parser.parse(name).get_sum_formula())


@pytest.mark.parametrize("name", ["PC 34:1|PE 37:1", "PC 34:1|PC 16:0_18:2", "FAHFA 34:1;O", "SM m18:1/16:0"])
def test_build_lipid_smiles_rejects_ambiguous_names(name):
    with pytest.raises(InputError, match="lipid name"):
        build_lipid_smiles(name)
