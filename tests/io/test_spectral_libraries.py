import gzip

import pytest

from ccsbench.errors import InputError
from ccsbench.io import read_table


def read_records(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8", newline="")
    return read_table(tmp_path / name).frame.to_dict("records")


@pytest.mark.parametrize(
    "text",
    [
        "Name: a\nCCS: 1\nNum Peaks: 1\n55:9\n\nName: b\nCCS: 2\nNum Peaks: 0\n",
        "CCS: 1\nName: a\nNum Peaks: 2\n55 9; 56 9;\nCCS: 2\nName: b\nNum Peaks: 0\n",
        "Name: a\nCCS: 1\n\nCCS: 2\nName: b\n",
        "Name: a\r\r\nCCS: 1\r\r\nNum Peaks: 0\r\r\n\r\r\nName: b\r\r\nCCS: 2\r\r\n",
        'Name: a\nNum Peaks: 1\n55 9 "C4H7: 1 ppm"\nCCS: 1\nNAME: b\nNum Peaks: 0\nccs: 2\n',
        "Name: a\nNum Peaks: 1\n55 9\nNum Peaks: 1\n41 9\nCCS: 1\n\nName: b\nCCS: 2\n",
    ],
)
def test_iter_msp_records_finds_boundaries(text, tmp_path):
    assert read_records(tmp_path, "a.msp", text) == [{"Name": "a", "CCS": "1"}, {"Name": "b", "CCS": "2"}]


def test_iter_msp_records_reads_fields_in_comments(tmp_path):
    comments = '"computed SMILES=NCCO" "retention time=90 sec" "author=x=y" "precursor type=[M+Na]+"'
    [record] = read_records(tmp_path, "a.msp", f"Name: a\nPrecursor_type: [M+H]+\nComments: {comments}\n")
    assert (record["SMILES"], record["retention time"], record["Precursor_type"]) == (
        "NCCO",
        "90 sec",
        "[M+H]+",
    )


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ("CHARGE=1", "1"),
        ("CHARGE=2+\nIONMODE=Negative", "2"),
        ("CHARGE=1+\nION=[M-2H]2-", ""),
        ("CHARGE=1+\nION=[M+H]+", "1+"),
    ],
)
def test_iter_mgf_records_adds_no_false_sign(parameters, expected, tmp_path):
    assert read_records(tmp_path, "a.mgf", f"BEGIN IONS\n{parameters}\nEND IONS\n")[0]["CHARGE"] == expected


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("BEGIN IONS\nPEPMASS=1\nEND IONS\nBEGIN IONS\nPEPMASS=2\n55 9", "line 4"),
        ("PEPMASS=1\nEND IONS\n", "line 2"),
        ("BEGIN IONS\nPEPMASS=heavy\nEND IONS\n", "spectrum 1.*heavy"),
    ],
)
def test_iter_mgf_records_rejects_malformed_spectrum(text, fragment, tmp_path):
    with pytest.raises(InputError, match=fragment):
        read_records(tmp_path, "a.mgf", text)


def test_iter_mgf_records_reads_compressed_windows_text(tmp_path):
    text = "BEGIN IONS\r\nNAME=café\r\nPEPMASS=62,06 100\r\n55,1 9\r\nEND IONS\r\n"
    (tmp_path / "a.MGF.gz").write_bytes(gzip.compress(text.encode("cp1252")))
    assert read_table(tmp_path / "a.MGF.gz").frame.to_numpy().tolist() == [["café", "62.06"]]


def test_iter_mztab_records_joins_molecules_to_features(tmp_path):
    text = (
        "MTD\ttitle\t\nSMH\tSML_ID\tSMF_ID_REFS\tsmiles\topt_global_CCS\nSML\t1\t1|2\tNCCO\t110\n"
        "SML\t2\t3\tNCCN\t120\nSFH\tSMF_ID\tabundance_assay[1]\nSMF\t1\t9\nSMF\t2\t9\nSMF\t3\t9\nSMF\t4\t9\n"
    )
    actual = [
        (record["smiles"], record["opt_global_CCS"]) for record in read_records(tmp_path, "a.mzTab", text)
    ]
    assert actual == [("NCCO", ""), ("NCCO", ""), ("NCCN", "120"), ("", "")]
