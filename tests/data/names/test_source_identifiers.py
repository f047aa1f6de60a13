import hashlib

import pandas as pd
import pytest

from ccsbench.data.names import source_identifiers
from ccsbench.data.names.name_index import NameIndex
from ccsbench.data.sources.catalogue import RawFile

CONTENT = b"Name,CAS,HMDB\nfirst,,\nsecond,1111111-11-5,HMDB99999\n"


@pytest.mark.parametrize(("content", "expected"), [(CONTENT, ["CCCO"]), (CONTENT + b"third,,\n", [])])
def test_find_hits_reads_identifiers_of_verified_files(tmp_path, monkeypatch, content, expected):
    (tmp_path / "raw.csv").write_bytes(content)
    raw_file = RawFile("raw.csv", hashlib.sha256(CONTENT).hexdigest(), "")
    monkeypatch.setattr(source_identifiers, "list_identifier_columns", lambda: [(raw_file, ["CAS", "HMDB"])])
    monkeypatch.setenv("CCSBENCH_RAW_DIR", str(tmp_path))
    monkeypatch.setenv("CCSBENCH_CACHE_DIR", str(tmp_path / "cache"))
    ions = pd.DataFrame({"smiles": ["CCO", "CCCO"], "inchikey": ["A", "B"]}, ["first", "second"])
    rows = pd.DataFrame({"id": ions.index, "name": ions.index, "row": [2, 3], "file": "raw.csv"})
    index = NameIndex(ions, rows.assign(source="public", reason="", cas="", is_own=False))
    for identifier in ("1111111-11-5", "hmdb0099999"):
        assert [hit.smiles for hit in index.find_hits(identifier, extended=False)] == expected
