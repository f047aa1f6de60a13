from functools import partial

import openpyxl
import pandas as pd
import pytest

from ccsbench.errors import OutputError
from ccsbench.io import read_table, write_table
from ccsbench.io.writers import write_chunks


def test_write_table_escapes_formulas(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-2.5", "ok"], "ccs": [-1.0, 2, 3, 4]})
    write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8").split() == [
        "'=name,ccs",
        "'=1+1,-1.0",
        "'@x,2.0",
        "-2.5,3.0",
        "ok,4.0",
    ]
    write_table(frame, tmp_path / "t.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.v2.tsv.gz", "t.xlsx", "t.parquet"])
def test_write_chunks_matches_write_table(tmp_path, name):
    frame = pd.DataFrame({"name": pd.Series([None, "a, b"], dtype=object), "ccs": [150.5, 201.25]})
    write_table(frame, tmp_path / name)
    write_chunks([frame[:1], frame[1:]], tmp_path / f"chunked {name}")
    readers = {
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
        "parquet": pd.read_parquet,
        "csv": pd.read_csv,
    }
    read = readers.get(name.split(".")[-1], pd.read_table)
    for path in (tmp_path / name, tmp_path / f"chunked {name}"):
        assert read(path).fillna("").to_dict("list") == {"name": ["", "a, b"], "ccs": [150.5, 201.25]}


def test_write_table_rejects_unsupported_suffix(tmp_path):
    with pytest.raises(OutputError, match=r"not as \.xls"):
        write_table(pd.DataFrame({"ccs": [1]}), tmp_path / "t.xls")


def test_write_table_formula_escape_round_trips(tmp_path):
    frame = pd.DataFrame({"name": ["=1+1", "-Cl", "5'-AMP", "'quoted'"]})
    write_table(frame, tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").get_text_column("name").tolist() == frame["name"].tolist()


def test_write_table_xlsx_converts_only_quantities(tmp_path):
    frame = pd.DataFrame({"rt": ["1,5", "N/A", "12"], "well": ["007", "1", "2"], "lot": ["12E5", "3", "4"]})
    write_table(frame, tmp_path / "t.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active.values)
    assert rows[1:] == [(1.5, "007", "12E5"), ("N/A", "1", "3"), (12, "2", "4")]
