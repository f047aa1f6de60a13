import gzip
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccsbench.errors import InputError
from ccsbench.io import delimited, read_chunks, read_sheets, read_table, readers

EXPECTED_HEADERS = ["name", "smiles", "ccs"]
VALID_CSV = 'name,smiles,ccs\n"1,2-diol é",OCCO,120.5\nNA,N,1130.25\n'


def read_columns(source):
    table = read_table(source, EXPECTED_HEADERS)
    return (
        table.get_text_column("name").tolist(),
        table.get_text_column("smiles").tolist(),
        table.parse_numeric_column(table.require_column("ccs")).tolist(),
    )


def write_file(tmp_path, data, name="my tablé.csv"):
    path = tmp_path / name
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize(
    "data",
    [
        VALID_CSV,
        VALID_CSV.encode("utf-8-sig"),
        VALID_CSV.encode("cp1252"),
        VALID_CSV.replace("\n", "\r"),
        "name\tsmiles\tccs\r\n1,2-diol é\tOCCO\t120.5\r\nNA\tN\t1130.25\r\n".encode("utf-16"),
        "sep=;\nName;SMILES;CCS (Å²)\n1,2-diol é;OCCO;120,5\nNA;N;1.130,25\n;;\n",
        'CCS values, March\n\n NAME , Smiles , CCS \n"1,2-diol é", OCCO , 120.5\n\n,,\nNA,N,"1,130.25"',
        '"","name","smiles","ccs"\n"1","1,2-diol é","OCCO",120.5\n"2","NA","N",1130.25\n',
        '"name" "smiles" "ccs"\n"1,2-diol é" "OCCO" 120.5\n"NA" "N" 1130.25\n',
        VALID_CSV.replace("NA,", "name,smiles,ccs\nNA,"),
        f"```csv\n{VALID_CSV}```\n",
        '~~~ text\n"name" "smiles" "ccs"\n"1,2-diol é" "OCCO" 120.5\n"NA" "N" 1130.25\n~~~',
        "| name | smiles | ccs |\n|---|:--|--:|\n| 1,2-diol é | OCCO | 120.5 |\n| NA | N | 1130.25 |\n",
    ],
)
def test_read_table_encodings_and_dialects(tmp_path, data):
    assert read_columns(write_file(tmp_path, data)) == (["1,2-diol é", "NA"], ["OCCO", "N"], [120.5, 1130.25])


@pytest.mark.parametrize("row", ["Total,,1250.75", ",Grand total:,1.25E3", "MEAN (n=2),N/A,625.4 ± 714"])
def test_read_table_skips_and_reports_totals(tmp_path, monkeypatch, row):
    warnings = []
    monkeypatch.setattr(readers.logger, "warning", lambda message, *values: warnings.append(message % values))
    assert read_columns(write_file(tmp_path, VALID_CSV + row))[2] == [120.5, 1130.25]
    assert len(warnings) == 1 and "row 4" in warnings[0]


@pytest.mark.parametrize(
    "row", ["Total,CCO,100", "Total cholesterol,,100", "Sumatriptan,,100", "SUM159,,100"]
)
def test_read_table_keeps_names_that_resemble_totals(tmp_path, row):
    assert read_columns(write_file(tmp_path, VALID_CSV + row))[2] == [120.5, 1130.25, 100]


def test_read_table_file_formats(tmp_path):
    expected = read_columns(write_file(tmp_path, VALID_CSV))
    frame = pd.DataFrame(dict(zip(EXPECTED_HEADERS, expected, strict=True)))
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", startrow=3, startcol=1, index=False)
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", VALID_CSV)
    write_file(tmp_path, gzip.compress(VALID_CSV.encode()), "t.csv.gz")
    for source in (frame, frame.set_index("name"), *tmp_path.glob("t.*")):
        assert read_columns(source) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("title\n\nname,smiles,ccs\na,C,abc\n", "row 4: 'abc' in column 'ccs' is not a number"),
        ("name,smiles,ccs\na,C,120,5\n", "row 2: it has 4 cells.*decimal comma"),
        ('name,smiles,ccs\n"a,C,120\nb,C,130\n', "row 2.*quotation"),
        ("name;smiles;ccs\na;C;1,234\n", "row 2.*thousands"),
        ("name,smiles,ccs,CCS\na,C,1,2\n", "different columns"),
        ("name,smiles\na,C\n", "no 'ccs' column.*name, smiles"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a text table"),
        ("name,smiles,ccs\na," + "C" * 1_000_001 + ",1\n", "field limit"),
    ],
    ids=range(9),
)
def test_read_table_error_names_file_and_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=f"my tablé.csv.*{message}"):
        read_columns(write_file(tmp_path, data))


def test_read_table_rejects_corrupt_and_oversized_files(tmp_path, monkeypatch):
    for name in ("t.xlsx", "t.parquet", "t.zip", "t.csv.gz"):
        with pytest.raises(InputError, match=name):
            read_table(write_file(tmp_path, VALID_CSV, name))
    pd.DataFrame({"ccs": [1]}).to_excel(tmp_path / "big.xlsx")
    monkeypatch.setattr(delimited, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(tmp_path / "big.xlsx")


def test_read_sheets_returns_every_matching_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        for sheet, column in (("notes", "remark"), ("pos", "ccs"), ("neg", "ccs")):
            pd.DataFrame({column: [1.5]}).to_excel(workbook, sheet_name=sheet, index=False)
    assert [table.name[-3:] for table in read_sheets(tmp_path / "t.xlsx", EXPECTED_HEADERS)] == ["pos", "neg"]
    with pytest.raises(InputError, match="pos, neg"):
        read_table(tmp_path / "t.xlsx", EXPECTED_HEADERS)


def test_read_chunks_preserves_row_numbers(tmp_path):
    chunks = read_chunks(write_file(tmp_path, "title\nccs\n1\n\n2\n3\n"), EXPECTED_HEADERS, chunk_size=2)
    assert [chunk.frame.index.tolist() for chunk in chunks] == [[3, 5], [6]]


@given(st.lists(st.sampled_from(["ccs", "name", ",", ";", "\t", "\n", "\r", '"', " ", "1,5", "é", "\0"])))
def test_read_table_parses_or_raises(tmp_path_factory, tokens):
    path = write_file(tmp_path_factory.getbasetemp(), "".join(tokens))
    try:
        table = read_table(path, EXPECTED_HEADERS)
        assert len(table.parse_optional_numeric_column("ccs")) == len(table.frame)
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("filler_row_count", [0, 40_000])
def test_read_table_decodes_late_non_ascii_text(tmp_path, encoding, filler_row_count):
    name = "Àcido í ±é" if encoding == "cp1252" else "β−alanine"
    text = (
        "name,smiles,CCS (Å²)\r\n"
        + "a long and plain name,C,100\r\n" * filler_row_count
        + f"{name},C,120\r\n"
    )
    names, _, ccs = read_columns(write_file(tmp_path, text.encode(encoding)))
    assert (names[-1], ccs[-1], len(ccs)) == (name, 120, filler_row_count + 1)
