import functools
import gzip
import io
import sys

import pandas as pd
import pytest

from ccsbench.data.sources.user_table import read_user_table
from ccsbench.errors import InputError
from ccsbench.io import json_lines, read_chunks, read_table
from ccsbench.io.structure_files import iter_numbered_structures
from ccsbench.utils import files

SPECTRA = """\
{"metadata": {"SMILES": "NCC(=O)O", "adduct": "[M+H]+", "ccs": [120.5, 124]}, "mz": [30], "peaks": [[1, 2]]}

{"smiles": "CCO", "adduct": "[M-H]-", "ccs": 101, "mz": [29.0], "name": null, "scan": {"id": "007"}}
"""


@pytest.mark.parametrize("name", ["t.jsonl", "t.NDJSON", "t.jsonl.gz", "t.txt"])
def test_read_table_matches_frame_that_pandas_wrote(tmp_path, name):
    frame = pd.DataFrame({"name": ['β "a", b', None], "smiles": ["C/C=C\\C", "N"], "ccs": [120.5, 1130.25]})
    content = frame.to_json(orient="records", lines=True).encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    pd.testing.assert_frame_equal(read_table(tmp_path / name).frame, read_table(frame).frame)


def test_read_chunks_share_columns_and_report_arrays(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(json_lines.logger, "warning", lambda _, path, name: warnings.append(name))
    (tmp_path / "t.jsonl").write_text(SPECTRA)
    assert [chunk.frame.to_dict("index") for chunk in read_chunks(tmp_path / "t.jsonl", chunk_size=1)] == [
        {1: {"SMILES": "NCC(=O)O", "adduct": "[M+H]+", "ccs": "120.5;124", "name": "", "scan.id": ""}},
        {3: {"SMILES": "CCO", "adduct": "[M-H]-", "ccs": "101", "name": "", "scan.id": "007"}},
    ]
    assert warnings == ["mz", "peaks"]


def test_read_user_table_reads_each_json_peak(tmp_path):
    (tmp_path / "t.jsonl").write_text(SPECTRA)
    rows = read_user_table(tmp_path / "t.jsonl", "lab", {})
    assert [(row.row, row.ccs) for row in rows] == [(1, 120.5), (1, 124), (3, 101)]


@pytest.mark.parametrize("text", ['{"smiles": "CCO"}', "CCO ethanol", "smiles\nCCO"])
def test_iter_numbered_structures_reads_fenced_standard_input(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"```\n{text}\n```\n".encode())))
    monkeypatch.setattr(
        files, "_copy_standard_input", functools.cache(files._copy_standard_input.__wrapped__)
    )
    assert [structure for _, structure in iter_numbered_structures("-")] == ["CCO"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"ccs": 1', "not JSON"),
        ('[{"ccs": 1}]', "not a JSON object"),
        ('{"ccs": 1, "CCS": 2}', "'CCS' twice"),
        ('{"name": "\\ud800"}', "surrogate"),
        ("[" * 200_000, "JSON Lines"),
    ],
    ids=range(5),
)
def test_read_table_names_invalid_json_line(tmp_path, line, message):
    (tmp_path / "t.jsonl").write_text('{"ccs": 1}\n' + line)
    with pytest.raises(InputError, match=f"t.jsonl, row 2: .*{message}"):
        read_table(tmp_path / "t.jsonl")
