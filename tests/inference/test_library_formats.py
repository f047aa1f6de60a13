import re
from pathlib import Path

import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import (
    InputError,
)
from ccsbench.inference.predict import predict_file

ROWS = pd.DataFrame(
    {
        "name": ['β-alanine, "pure"\tx', "", "broken"],
        "smiles": ["NCCC(=O)O", "[2H]C([2H])(N)C(=O)O", "C1CC"],
        "adduct": ["M+H", "M-H", "M+H"],
    }
)


@pytest.fixture
def write_library(mass_model, tmp_path):
    def write(format, rows=ROWS, **options):
        """Write a library, and return a file that joins its polarities under one header."""
        files = predict_file(rows, tmp_path / "library", format=format, model=mass_model, **options)["files"]
        first, *others = (Path(file).read_text("utf-8") for file in reversed(files))
        bodies = [text if format == "msp" else text.partition("\n")[2] for text in others]
        (tmp_path / "joined").write_text("".join([first, *bodies]))
        return tmp_path / "joined"

    return write


@pytest.fixture
def expected_ccs(mass_model):
    return list(ccsbench.predict(ROWS, model=mass_model)["ccs_pred"][:2])


def test_format_mzmine_columns_and_values(write_library, expected_ccs):
    library = pd.read_csv(write_library("mzmine"))
    assert ",".join(library) == "name,neutral_mass,mz,rt,formula,smiles,inchi_key,adduct,CCS,comment"
    assert list(library["CCS"]) == expected_ccs
    assert list(library["neutral_mass"]) == pytest.approx([89.0477, 77.0446], abs=1e-4)
    assert library["comment"].str.startswith("predicted").all()


def test_format_ms_dial_writes_positional_ascii(write_library, expected_ccs):
    lines = [line.split("\t") for line in write_library("msdial").read_text("ascii").splitlines()[1:]]
    assert [len(fields) for fields in lines] == [9, 9]
    assert lines[0][0].startswith("beta-alanine") and lines[0][3] == "[M+H]+"
    assert [float(lines[0][n]) for n in (1, 2, 8)] == pytest.approx([90.0550, -1, expected_ccs[0]], abs=1e-4)


def test_format_msp_delimits_records(write_library, expected_ccs):
    blocks = write_library("msp").read_text("ascii").strip().split("\n\n")
    records = [dict(line.split(": ", 1) for line in block.splitlines()) for block in blocks]
    assert all(
        next(iter(record)) == "NAME" and list(record.items())[-1] == ("Num Peaks", "0") for record in records
    )
    assert [(record["IONMODE"], float(record["CCS"])) for record in records] == [
        ("Positive", expected_ccs[0]),
        ("Negative", expected_ccs[1]),
    ]


def test_format_skyline_columns_and_values(write_library, expected_ccs):
    library = pd.read_csv(write_library("skyline"))
    assert list(library["PrecursorCCS"]) == expected_ccs
    second = library.loc[1, ["PrecursorFormula", "PrecursorAdduct", "PrecursorCharge"]]
    assert list(second) == ["C2H3H'2NO2", "[M-H]", -1]


def test_format_patroon_names_are_unique_filenames(write_library):
    library = pd.read_csv(write_library("patroon", ROWS[["name", "smiles"]]))
    assert library["name"].nunique() == 6
    assert all(re.fullmatch(r"[A-Za-z0-9_+-]+", name) for name in library["name"])
    assert [column for column in library if column.startswith("CCS")] == ["CCS"]


@pytest.mark.parametrize(("format", "spelling"), [("mzmine", "[M+CH3COO]-"), ("msdial", "[M+Hac-H]-")])
def test_predict_file_uses_format_specific_acetate_spelling(tmp_path, format, spelling):
    predict_file("OCC1OC(O)C(O)C(O)C1O", tmp_path / "library", "M+OAc", format=format)
    assert spelling in (tmp_path / "library").read_text("utf-8")


def test_predict_file_writes_and_removes_refusals_table(write_library, tmp_path):
    write_library("msp")
    assert list(pd.read_csv(tmp_path / "library.refused.csv")["name"]) == ["broken"]
    before = write_library("msp", ROWS[:1]).read_text("utf-8")
    assert not (tmp_path / "library.refused.csv").exists()
    with pytest.raises(InputError, match="No ion has a prediction"):
        write_library("msp", ROWS[2:])
    assert (tmp_path / "library").read_text("utf-8") == before


def test_build_library_entries_prefers_measured_value(write_library, sample):
    record = sample.records().head(1)
    entry = pd.read_csv(write_library("mzmine", record[["smiles", "adduct"]], edition=sample)).iloc[0]
    assert entry["CCS"] == pytest.approx(record["ccs"].item(), abs=0.006)
    assert entry["comment"].startswith("measured")


def test_format_patroon_disambiguates_names(tmp_path):
    names = ["(+)-catechin", "(-)-catechin", "a/b", "a:b"]
    predict_file(
        pd.DataFrame({"name": names, "smiles": ["CCO", "CCN", "CCCO", "CCCN"]}),
        tmp_path / "a.csv",
        "M+H",
        format="patroon",
    )
    written = pd.read_csv(tmp_path / "a.csv")["name"]
    assert written.is_unique and written[:2].tolist() == ["plus-catechin_M+H+", "minus-catechin_M+H+"]


def test_format_skyline_uses_isotope_symbols(tmp_path):
    predict_file("[37Cl][14CH]([81Br])C([17OH])[34SH]", tmp_path / "a.csv", "M-H", format="skyline")
    formula = pd.read_csv(tmp_path / "a.csv")["PrecursorFormula"].item()
    assert all(symbol in formula for symbol in ("Cl'", "Br'", "S'", 'O"', 'C"')) and "[" not in formula
