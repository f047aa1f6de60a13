"""Files of other programs, as read by `predict`, `calibrate`, `build` and `annotate`. The CCS is invented."""

import pandas as pd
import pytest

import ccsbench

pytestmark = pytest.mark.usefixtures("use_public_edition")
AMINES = [
    (f"amine {n}", "C" * n + "N", f"C{n}H{2 * n + 3}N", 14.01565 * n + 18.03383, 95.0 + 6 * n)
    for n in range(6, 12)
]
LIBRARY_TEMPLATES = {
    "lab.msp": (
        "",
        "Name: {0}\nPrecursor_type: [M+H]+\nPRECURSORMZ: {3}\nSMILES: {1}\n"
        "CCS: {4}\nNum Peaks: 1\n55.1\t100\n\n",
    ),
    "tight.msp": (
        "",
        'NAME: {0}\nPRECURSORTYPE: [M+H]+\nComments: "SMILES={1}"\n'
        "COLLISIONCROSSSECTION: {4}\nNum Peaks: 0\n",
    ),
    "lab.mgf": (
        "COM=in-house\n",
        "BEGIN IONS\nNAME={0}\nPEPMASS={3} 1e4\nCHARGE=1+\nADDUCT=M+H\n"
        "SMILES={1}\nCCS={4}\n55.1 100\nEND IONS\n\n",
    ),
    "pcdl.csv": (
        "###Formula,Compound name,SMILES,Ion Species,CCS,Z,Gas\n#Formula,Cpd,SMILES,Ion Species,CCS,Z,Gas\n",
        "{2},{0},{1},(M+H)+,{4},1,N2\n",
    ),
    "wide.csv": ("Name,SMILES,mPlusH,mPlusHCCS,mMinusHCCS\n", "{0},{1},{3},{4},\n"),
}


def assert_commands_read_library(path, tmp_path):
    expected_ccs = pytest.approx([row[4] for row in AMINES], abs=0.02)
    assert [ccs for *_, ccs in ccsbench.calibrate(path).standards] == expected_ccs
    edition = ccsbench.build(add=path, name="lab", alone=True, data_dir=tmp_path)
    assert sorted(edition.records()["ccs"]) == expected_ccs
    features = {"mz": [row[3] for row in AMINES], "ccs": 150, "adduct": "[M+H]+"}
    assert ccsbench.annotate(features, path)["ccs_measured"].tolist() == expected_ccs


@pytest.mark.parametrize("name", LIBRARY_TEMPLATES)
def test_commands_read_every_library_format(name, tmp_path):
    header, record = LIBRARY_TEMPLATES[name]
    (tmp_path / name).write_text(header + "".join(record.format(*row) for row in AMINES))
    assert_commands_read_library(tmp_path / name, tmp_path)


def test_commands_read_workbook_with_mobilities(tmp_path):
    rows = pd.DataFrame(AMINES, columns=["name", "smiles", "formula", "mz", "ccs"])
    rows = rows.assign(adduct="+H", **{"1/K0": ccsbench.mobility_from_ccs(rows.pop("ccs"), rows.pop("mz"))})
    with pd.ExcelWriter(tmp_path / "lab.xlsx") as workbook:
        rows[:3].to_excel(workbook, sheet_name="one", index=False)
        rows[3:].rename(columns=str.upper).to_excel(workbook, sheet_name="two", index=False)
    assert_commands_read_library(tmp_path / "lab.xlsx", tmp_path)
    assert ccsbench.predict(tmp_path / "lab.xlsx")["sheet"].tolist() == ["one"] * 3 + ["two"] * 3


def test_annotate_matches_pcdl_by_name_or_formula(tmp_path):
    (tmp_path / "pcdl.csv").write_text(
        "###Formula,Retention Time,Mass,Compound name,Ion Species,CCS\n#Formula,RT,Mass,Cpd,Ion Species,CCS\n"
        "C8H10N4O2,,194.0804,Caffeine,,\nC8H10N4O2,,194.0804,in-house,(M+H)+,141\n"
    )
    rows = ccsbench.annotate({"mz": 195.0877, "ccs": 141, "adduct": "[M+H]+"}, tmp_path / "pcdl.csv")
    assert rows[["name", "ccs_measured"]].to_numpy().tolist() == [["in-house", 141], ["Caffeine", 150]]


def test_annotate_ignores_predicted_library_values(tmp_path):
    ccsbench.predict_file("CCCCCCN", tmp_path / "predicted.msp", "[M+H]+")
    rows = ccsbench.annotate({"mz": 102.1277, "ccs": 130, "adduct": "[M+H]+"}, tmp_path / "predicted.msp")
    assert rows["ccs_basis"].tolist() == ["predicted"]


@pytest.mark.parametrize(
    "text",
    [
        "FEATURE_ID,RT,PEPMASS,CCS,ADDUCT\n1,90,388.16076,150,ION=[M+H+H]2+\n2,90,194.08038,150,ION=[M+H]+\n",
        'RT [min],m/z meas.,M meas.,Ions,CCS (Å²)\n1.5,195.08766,194.08038,"[M+H]+, [M+Na]+",150\n',
        "RT [min],m/z meas.,Ions,Mob. 1/K0\n1.5,195.08766,[M+H]+,0.7006\n",
    ],
)
def test_read_features_parses_metaboscape_exports(text, tmp_path):
    (tmp_path / "buckets.csv").write_text(text, "utf-8")
    rows = ccsbench.annotate(tmp_path / "buckets.csv")
    assert rows["feature_mz"].tolist() == pytest.approx([195.08766] * len(rows), abs=1e-4)
    assert rows["name"].dropna().tolist() == ["Caffeine"] and rows["feature_rt"].eq(1.5).all()
    assert abs(rows["ccs_error_percent"].iloc[-1]) < 0.1


@pytest.mark.slow
def test_commands_read_food_contact_without_options(raw_dir, tmp_path):
    path = raw_dir / "food_contact.xlsx"
    rows = ccsbench.predict(path)
    assert len(rows) == 1038 and rows["ccs_pred"].notna().mean() > 0.98
    # Thiamine is refused, since its m/z does not match its ion.
    assert rows.query("sheet == 'Others'")["ccs_pred"].isna().sum() == 1
    assert ccsbench.calibrate(path).summary["standards"] > 980
    assert len(ccsbench.build(add=path, name="lab", alone=True, data_dir=tmp_path).records()) > 950
