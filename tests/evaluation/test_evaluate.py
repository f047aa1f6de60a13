import json
import re
import subprocess
import sys

import numpy as np
import pytest

import ccsbench
from ccsbench.errors import CCSBenchError


def test_evaluate_export_directory_has_no_gap(sample, predictions, tmp_path):
    ccsbench.export("random", tmp_path, edition=sample)
    predictions.to_csv(tmp_path / "predictions.csv")
    result = ccsbench.evaluate(tmp_path, "random", edition=sample)
    assert (result.n, result.gap) == (len(predictions), None)


def test_evaluate_slices_match_groupby(sample, fold_records, predictions):
    slices = ccsbench.evaluate(predictions, "random", edition=sample).slices.set_index(["slice", "value"])
    percent_difference = 100 * (predictions["ccs_pred"] / fold_records["ccs"] - 1).abs()
    assert slices.loc["adduct", "mpd"].to_dict() == pytest.approx(
        percent_difference.groupby(fold_records["adduct"]).mean().to_dict()
    )
    is_heavy = fold_records["mass"] >= 800
    assert slices.loc[("mass", "800 and over"), ["n", "mpd"]].tolist() == pytest.approx(
        [is_heavy.sum(), percent_difference[is_heavy].mean()]
    )
    for slice_type in ("class", "mass", "similarity", "rings", "stereo"):
        assert slices.loc[slice_type, "n"].sum() == len(fold_records)


def test_compare_uses_shared_rows(sample, fold_records, predictions):
    worse = predictions.assign(
        ccs_pred=fold_records["ccs"] + 2 * (predictions["ccs_pred"] - fold_records["ccs"])
    )
    pairs = ccsbench.compare(
        {"a": predictions, "b": worse[20:], "c": predictions[::-1]}, "random", edition=sample
    )
    assert pairs["verdict"].tolist() == ["better", "not distinguishable", "worse"]
    assert pairs["n"].tolist() == [len(fold_records) - 20, len(fold_records), len(fold_records) - 20]
    assert pairs["mpd_second"][0] == pytest.approx(2 * pairs["mpd_first"][0])
    with pytest.raises(CCSBenchError, match="predicts only 20 of"):
        ccsbench.compare([predictions, worse[:20]], "random", edition=sample)


def test_evaluate_command_prints_json_without_heavy_imports(sample, predictions, expected_mpd, tmp_path):
    predictions.drop(columns="id").to_csv(tmp_path / "p.csv")
    command = ["-X", "importtime", "-m", "ccsbench", "evaluate", tmp_path / "p.csv", "--split", "random"]
    process = subprocess.run(
        [sys.executable, *command, "--edition", sample.folder, "--json"],
        capture_output=True,
        text=True,
        check=True,
    )
    result = json.loads(process.stdout)
    assert [result[key] for key in ("edition", "split", "n", "coverage")] == [
        "sample",
        "random",
        len(predictions),
        1,
    ]
    low, high = result["intervals"]["mpd"]
    assert low < result["metrics"]["mpd"] == expected_mpd
    assert high > result["metrics"]["mpd"]
    assert not re.search(r"\| +(rdkit|scipy|matplotlib|torch)\b", process.stderr)


def test_evaluate_and_compare_commands_print_tables(cli, sample, predictions, tmp_path):
    predictions[1:].to_csv(tmp_path / "a.csv")
    predictions.assign(ccs_pred=np.round(predictions["ccs_pred"] * 1.05)).to_csv(tmp_path / "b.csv")
    options = ("--split", "random", "--edition", sample.folder)
    assert re.search(
        r"MPD \(%\) .* 99\.\d%", cli("evaluate", "a.csv", *options, "--allow-partial", "--slices").stdout
    )
    assert re.search(r"a.csv +b.csv .* better", cli("compare", "a.csv", "b.csv", *options).stdout)
