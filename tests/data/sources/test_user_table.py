import pandas as pd
import pytest

from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.sources.user_table import read_user_table
from ccsbench.errors import CCSBenchError, InputError


def read_csv_text(tmp_path, text, **columns):
    (tmp_path / "lab.csv").write_text(text, encoding="utf-8")
    return read_user_table(tmp_path / "lab.csv", "lab", columns)


@pytest.mark.parametrize(
    "text",
    [
        "Name,SMILES,Adduct,CCS\nNA,NCCO,[M+H]+,115.5\nNA,NCCO,[M-H]-,112\n",
        "Our values\n\ncompound;smiles;CCS [M+H]+;CCS [M+Na]+;CCS [M-H]-\nNA;NCCO;115,5;n/a;112\n",
        "name,smiles,[M+H]+,[M-H]-\nNA,NCCO,115.5,112\n",
        "name,smiles,[M+H]+,CCS_[M+H]+ (Å²),CCS_[M-H]-\nNA,NCCO,62.06,115.5,112\n",
    ],
)
def test_read_user_table_long_and_wide(tmp_path, text):
    rows = [(row.name, row.structure, row.adduct, row.ccs) for row in read_csv_text(tmp_path, text)]
    assert rows == [("NA", "NCCO", "[M+H]+", 115.5), ("NA", "NCCO", "[M-H]-", 112)]


def test_read_user_table_reads_all_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "lab.xlsx") as workbook:
        for sheet, adduct in (("pos", "M+H"), ("neg", "M-H")):
            pd.DataFrame({"InChI": ["InChI=1S/CH4/h1H4"], adduct: [100]}).to_excel(workbook, sheet_name=sheet)
    rows = read_user_table(tmp_path / "lab.xlsx", "lab", {})
    assert [(row.file, row.adduct) for row in rows] == [
        ("lab.xlsx, sheet pos", "[M+H]+"),
        ("lab.xlsx, sheet neg", "[M-H]-"),
    ]


def test_read_user_table_suggests_column_mapping(tmp_path):
    text = "smiles,adduct,Omega\nNCCO,M+H,115\n"
    with pytest.raises(InputError, match=r"columns=\{'ccs'.*Omega"):
        read_csv_text(tmp_path, text)
    assert read_csv_text(tmp_path, text, ccs="omega")[0].ccs == 115


def test_read_user_table_rejects_invalid_adduct_header(tmp_path):
    with pytest.raises(CCSBenchError, match="names no single ion"):
        read_csv_text(tmp_path, "smiles,[M+H]+,[M+NA]+\nNCCO,115,120\n")


def test_read_user_table_flags_helium_and_predictions(tmp_path):
    assert (
        read_csv_text(tmp_path, "smiles,adduct,ccs,gas\nNCCO,M+H,50,He\n")[0].rejection_reason == "other_gas"
    )
    allccs = "AllCCS ID,Structure,Type,Adduct,m/z,CCS\nA1,NCCO,Predicted CCS,[M+H]+,62.06,115\n"
    assert read_csv_text(tmp_path, allccs)[0].rejection_reason == "predicted_value"


def test_read_user_table_compendium_charge_sign(tmp_path):
    header = "\ufeffCompound,Neutral.Formula,InChi,mz,Ion.Species,Ion.Species.Agilent,Charge,,CCS\n"
    [row] = read_csv_text(tmp_path, header + "methane,CH4,InChI=1S/CH4/h1H4,15,[M-H],(M-H)-,-1,negative,90\n")
    assert (row.charge, row.platform, row.formula) == ("-1", "DTIMS", "CH4")


def test_read_user_table_metlin_export_structures(tmp_path):
    header = "Molecule Name,METLIN ID,CCS_AVG,m/z,Adduct,m/z,Dimer,Dimer,CCS,m/z,inchi,smiles\n"
    [row] = read_csv_text(
        tmp_path, header + "x,1,120.5,84.04,M+Na],84.04,144.2,Monomer,135,50,,NCCO\n,,,,,,,1\n"
    )
    assert (row.structure, row.ccs, row.mz, row.rejection_reason) == ("NCCO", 120.5, 84.04, "")


def test_read_user_table_metlin_uses_average_ccs(raw_dir):
    path = raw_dir / "metlin_export_excerpt.xlsx"
    rows = read_user_table(path, "metlin", {})
    assert [row.ccs for row in rows] == pytest.approx(
        pd.read_excel(path, engine="openpyxl")["CCS_AVG"].dropna()
    )
    reasons = pd.Series([curated_row.reason for curated_row in Curator(None).check_rows(rows)])
    assert reasons.value_counts().to_dict() == {"needs_structure": 729, "dimer": 48}
