import gzip
import os
import stat
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import ccsbench
from ccsbench import predict_file
from ccsbench.errors import (
    CCSBenchError,
    InputError,
    NotFoundError,
    OutputError,
)

CCS_COLUMNS = ["ccs_pred", "ccs_low", "ccs_high"]
GLYCINE = "NCC(=O)O"


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.xlsx.gz", None), ("a.parquet.gz", None), ("a.json", None), ("a.msp", "table"),
        ("a.xlsx", "mzmine"), ("a.csv", "msdial"), ("a.csv", "msp"), (".", None), ("..", "msp"),
    ],
)  # fmt: skip
def test_predict_file_rejects_mismatched_suffix(tmp_path, monkeypatch, name, format):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CCSBenchError):
        predict_file(GLYCINE, name, format=format)
    assert not list(tmp_path.iterdir())


def test_predict_file_infers_format_from_suffix(tmp_path):
    predict_file(GLYCINE, tmp_path / "a.msp.gz", "[M+H]+")
    assert gzip.decompress((tmp_path / "a.msp.gz").read_bytes()).startswith(b"NAME: ")
    predict_file(pd.DataFrame({"name": ["a b"], "smiles": GLYCINE}), tmp_path / "a.smi", "[M+H]+")
    assert (tmp_path / "a.smi").read_text("utf-8").splitlines()[1].startswith(f"{GLYCINE}\ta b")


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
@pytest.mark.parametrize(
    "write",
    [
        lambda out: predict_file(GLYCINE, out),
        lambda out: ccsbench.annotate(pd.DataFrame({"mz": [76.039]}), [GLYCINE], out, polarity="+"),
    ],
)
def test_output_preserves_symlinks_and_permissions(tmp_path, write):
    target, link = tmp_path / "private.csv", tmp_path / "link.csv"
    target.touch(0o600)
    link.symlink_to(target)
    write(link)
    assert link.is_symlink() and GLYCINE in target.read_text("utf-8")
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    target.chmod(0o400)
    with pytest.raises(OutputError, match="read-only"):
        write(link)


def test_predict_command_supports_standard_streams(tmp_path):
    command = [sys.executable, "-m", "ccsbench", "predict", "-", "--out", "-", "--adduct", "M+H"]
    process = subprocess.run(
        command, input=f"name;smiles\nβ;{GLYCINE}\n".encode(), capture_output=True, cwd=tmp_path
    )
    assert process.stdout.decode().splitlines()[1].startswith(f"β,{GLYCINE},[M+H]+,76.039")
    assert len(process.stdout.splitlines()) == 2 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("format", "suffix"), [("mzmine", ".csv"), ("msdial", ".txt"), ("msp", ".msp")])
def test_predict_file_splits_library_by_polarity(tmp_path, format, suffix):
    predict_file("PE 34:1", tmp_path / f"lib{suffix}", format=format)
    texts = {path.stem: path.read_text("utf-8") for path in tmp_path.iterdir()}
    assert {
        name: ("[M+H]+" in text, "[M-H]-" in text, "PE 34:1" in text) for name, text in texts.items()
    } == {
        "lib_positive": (True, False, True),
        "lib_negative": (False, True, True),
    }
    counts = predict_file("PE 34:1", tmp_path / f"one{suffix}", format=format, polarity="negative")
    assert (tmp_path / f"one{suffix}").read_text("utf-8") == texts["lib_negative"] and counts["refused"] == 0


@pytest.mark.parametrize(
    ("text", "error_class", "message"),
    [
        (None, NotFoundError, "does not exist"),
        ("", InputError, "empty"),
        ("vial,adduct\nfirst,M+H\n", InputError, "SMILES"),
    ],
)
def test_predict_file_rejects_input_without_structures(mass_model, tmp_path, text, error_class, message):
    if text is not None:
        (tmp_path / "a.csv").write_text(text)
    with pytest.raises(error_class, match=message):
        predict_file(str(tmp_path / "a.csv"), tmp_path / "out.csv", model=mass_model)
    assert {path.name for path in tmp_path.iterdir()} <= {"a.csv"}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "parquet", "xlsx"])
def test_predict_file_writes_every_table_format(mass_model, tmp_path, suffix):
    rows = pd.DataFrame({"smiles": ["bad", "CCO"], "name": ["=1+1", "b"]})
    out = tmp_path / f"out.{suffix}"
    counts = predict_file(rows, out, "[M+H]+", model=mass_model)
    read_excel = partial(pd.read_excel, engine="openpyxl")
    read = {"parquet": pd.read_parquet, "xlsx": read_excel, "tsv": pd.read_table}.get(suffix, pd.read_csv)
    written, expected = read(out), ccsbench.predict(rows, "[M+H]+", model=mass_model)
    pd.testing.assert_frame_equal(written[CCS_COLUMNS], expected[CCS_COLUMNS])
    assert written.loc[0, "name"] == ("'=1+1" if "sv" in suffix else "=1+1")
    assert (counts["ok"], counts["refused"]) == (1, 1)
