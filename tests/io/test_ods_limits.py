import zipfile

import pytest

from ccsbench.errors import InputError
from ccsbench.io import read_table


def format_row(text, columns=1, rows=1):
    value = f' office:value-type="string"><text:p>{text}</text:p>' if text else ">"
    cell = f'<table:table-cell table:number-columns-repeated="{columns}"{value}</table:table-cell>'
    return f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'


def write_ods(path, rows):
    sheet = f'<table:table table:name="Data">{format_row("smiles")}{rows}</table:table>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
    return path


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (format_row("", rows=30_000) + format_row("x", columns=1000), "20,000,000 cells"),
        (format_row("x" * 1000, rows=6000), "5,000,000 characters"),
        (format_row('<text:s text:c="6000000"/>'), "5,000,000 characters"),
        (format_row("x", rows=-1), "not a readable workbook"),
        ("<table:table-row>", "not a readable workbook"),
    ],
    ids=["area", "text", "spaces", "count", "xml"],
)
def test_read_table_rejects_oversized_or_invalid_ods(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_table(write_ods(tmp_path / "t.ods", rows), ["smiles"])


def test_read_table_ignores_trailing_empty_ods_cells(tmp_path):
    rows = format_row("CCO", rows=2) + format_row("", columns=16_384, rows=1_048_000)
    assert read_table(write_ods(tmp_path / "t.ods", rows), ["smiles"]).frame["smiles"].tolist() == ["CCO"] * 2
