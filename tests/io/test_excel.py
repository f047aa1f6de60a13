import openpyxl
import pytest

from ccsbench.errors import InputError
from ccsbench.io import read_table


def write_sheet_with_distant_cell(path, cell, value):
    workbook = openpyxl.Workbook()
    workbook.active["C3"], workbook.active["C4"] = "smiles", "CCO"
    workbook.active[cell].value, workbook.active[cell].number_format = value, "0.00"
    workbook.save(path)
    return path


def test_read_table_rejects_distant_filled_cell(tmp_path):
    with pytest.raises(InputError, match="column XFD and row 3,000"):
        read_table(write_sheet_with_distant_cell(tmp_path / "t.xlsx", "XFD3000", "x"), ["smiles"])


def test_read_table_ignores_distant_formatted_cell(tmp_path):
    table = read_table(write_sheet_with_distant_cell(tmp_path / "t.xlsx", "XFD3000", None), ["smiles"])
    assert table.frame["smiles"].to_dict() == {4: "CCO"}
