import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ccsbench
from ccsbench import leaderboard
from ccsbench.errors import SubmissionError
from ccsbench.leaderboard import submit as submit_module

ROOT = Path(__file__).parents[2]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("[!.]*") if path.is_file()}


def test_submit_stores_predictions_without_scores_or_labels(
    fake_core_edition, leaderboard_paths, make_noisy_predictions
):
    seeds = [make_noisy_predictions(3, seed=seed) for seed in range(3)]
    (row,) = ccsbench.submit(
        seeds, "random", name="My model (small)", authors="A. Author", **leaderboard_paths
    ).itertuples()
    expected = ccsbench.evaluate(seeds, "random", edition=fake_core_edition)
    assert (row.entry, row.rank, row.of, row.seeds, row.track) == ("my-model-small", 1, 1, 3, "training_fold")
    assert (row.mpd, row.deviation) == pytest.approx(
        (expected.metrics["mpd"], expected.deviations["mpd"]), abs=1e-4
    )
    assert (row.low, row.high) == pytest.approx(expected.intervals["mpd"], abs=1e-4)
    entry_directory = Path(row.folder)
    assert (entry_directory / "core/random.csv").read_text("utf-8").splitlines()[
        0
    ] == "id,seed_0,seed_1,seed_2"
    assert "mpd" not in (entry_directory / "entry.json").read_text("utf-8")
    assert leaderboard.show(**leaderboard_paths)["mpd"].tolist() == [row.mpd]


def test_submit_reads_metadata_from_run_directories(fake_core_edition, leaderboard_paths, tmp_path):
    ccsbench.train("mass", "random", tmp_path / "a", seed=[3, 4], edition=fake_core_edition)
    ccsbench.train("mass", "external", tmp_path / "b", edition=fake_core_edition)
    table = ccsbench.submit([tmp_path / "a", tmp_path / "b"], **leaderboard_paths)
    assert table[["entry", "split", "seeds", "parameters"]].to_numpy().tolist() == [
        ["mass", "random", 2, 6],
        ["mass", "gpcl", 1, 6],
    ]
    assert json.loads((leaderboard_paths["board"] / "mass/entry.json").read_text("utf-8"))["runs"][0][
        "seeds"
    ] == [
        3,
        4,
    ]
    with pytest.raises(SubmissionError, match="trained on the random split, not on scaffold"):
        ccsbench.submit(tmp_path / "a", "scaffold", **leaderboard_paths)
    with pytest.raises(SubmissionError, match="same seed"):
        ccsbench.submit([tmp_path / "b", tmp_path / "b"], name="twice", **leaderboard_paths)


def test_submit_changed_settings_requires_name_and_strips_paths(
    fake_core_edition, leaderboard_paths, tmp_path
):
    ccsbench.train(
        "ridge", "gpcl", tmp_path / "run", settings={"use_adduct": False}, edition=fake_core_edition
    )
    with pytest.raises(SubmissionError, match="default settings of ridge"):
        ccsbench.submit(tmp_path / "run", **leaderboard_paths)
    config = json.loads((tmp_path / "run/config.json").read_text("utf-8"))
    config["training"]["pretraining"] = {"corpus": "/home/me/zinc.smi", "epochs": 3}
    (tmp_path / "run/config.json").write_text(json.dumps(config))
    table = ccsbench.submit(tmp_path / "run", name="ridge (no adduct)", **leaderboard_paths)
    assert table["pretraining"].tolist() == ["corpus=zinc.smi, epochs=3"]


def test_submit_adds_splits_and_overwrites_only_with_replace(leaderboard_paths, make_noisy_predictions):
    ccsbench.submit(make_noisy_predictions(3), "random", name="m", licence="MIT", **leaderboard_paths)
    ccsbench.submit(make_noisy_predictions(3, "scaffold"), "scaffold", name="m", **leaderboard_paths)
    original_files = read_files(leaderboard_paths["board"])
    for split, options in [
        ("random", {}),
        ("gpcl", {"licence": "GPL"}),
        ("gpcl", {"outside_data": "METLIN"}),
    ]:
        with pytest.raises(SubmissionError, match="replace=True"):
            ccsbench.submit(make_noisy_predictions(2, split), split, name="M", **options, **leaderboard_paths)
    ccsbench.submit(
        make_noisy_predictions(2), "random", name="m", replace=True, dry_run=True, **leaderboard_paths
    )
    assert read_files(leaderboard_paths["board"]) == original_files
    ccsbench.submit(make_noisy_predictions(2), "random", name="m", replace=True, **leaderboard_paths)
    changed = {
        path.name
        for path, content in read_files(leaderboard_paths["board"]).items()
        if content != original_files[path]
    }
    assert changed == {"entry.json", "random.csv"}
    assert json.loads((leaderboard_paths["board"] / "m/entry.json").read_text("utf-8"))["licence"] == "MIT"


def test_submit_failed_write_preserves_entry(leaderboard_paths, make_noisy_predictions, monkeypatch):
    ccsbench.submit(make_noisy_predictions(3), "random", name="m", **leaderboard_paths)
    original_files = read_files(leaderboard_paths["board"])

    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(submit_module, "write_json", raise_disk_full)
    with pytest.raises(OSError):
        ccsbench.submit(make_noisy_predictions(2), "random", name="m", replace=True, **leaderboard_paths)
    assert read_files(leaderboard_paths["board"]) == original_files


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "../x"},
        {"name": "<script>"},
        {"name": "a|b"},
        {"name": "a\n"},
        {"code": "javascript:alert(1)"},
    ],
)
def test_submit_rejects_unsafe_names_and_urls(leaderboard_paths, make_noisy_predictions, tmp_path, fields):
    with pytest.raises(SubmissionError, match=f"The submission, {next(iter(fields))}"):
        ccsbench.submit(make_noisy_predictions(3), "random", **{"name": "m"} | fields, **leaderboard_paths)
    assert not read_files(tmp_path)


def test_submit_rejects_partial_coverage_and_unranked_editions(
    sample, fake_core_edition, leaderboard_paths, make_noisy_predictions, tmp_path
):
    with pytest.raises(SubmissionError, match=r"(?s)1 of the .* missing.*no partial coverage"):
        ccsbench.submit(make_noisy_predictions(3)[1:], "random", name="m", **leaderboard_paths)
    with pytest.raises(SubmissionError, match=r"sample .* not ranked"):
        ccsbench.submit(make_noisy_predictions(3), "random", name="m", edition=sample, **leaderboard_paths)
    shutil.copytree(fake_core_edition.folder, tmp_path / "core")
    (tmp_path / "core/manifest.json").write_text(json.dumps(fake_core_edition.manifest | {"official": False}))
    with pytest.raises(SubmissionError, match="unofficial"):
        ccsbench.submit(
            make_noisy_predictions(3), "random", name="m", edition=tmp_path / "core", **leaderboard_paths
        )
    assert not leaderboard_paths["board"].exists()


@pytest.mark.slow
def test_submit_documented_walkthrough(cli, fake_core_edition, make_noisy_predictions, tmp_path):
    env = {"CCSBENCH_DATA_DIR": str(fake_core_edition.folder.parent)}
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    board = tmp_path / "leaderboard"
    ccsbench.submit(
        make_noisy_predictions(20, "scaffold"),
        "scaffold",
        name="rough",
        board=board,
        edition=fake_core_edition,
    )
    shutil.copy(ROOT / "leaderboard/reviewed.txt", board)
    shell_block = re.search(
        r"```sh\n(.*?)```", (ROOT / "docs/leaderboard.md").read_text(encoding="utf-8"), re.DOTALL
    )[1]
    output = ""
    for program, *arguments in (shlex.split(line, comments=True) for line in shell_block.splitlines()):
        if program == "python":
            subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)
        elif arguments[0] != "build":
            output += cli(*arguments, env=env).stdout
    assert "1 of 2" in output
    assert "git add leaderboard/my-forest" in output
    assert re.search(r"1 +My forest .*\n +2 +rough", output)


def test_submit_fills_missing_rows_from_another_entry(
    leaderboard_paths, make_noisy_predictions, fake_core_edition
):
    predictions, fill_predictions = make_noisy_predictions(2), make_noisy_predictions(8)
    ccsbench.submit(fill_predictions, "random", name="ridge", **leaderboard_paths)
    with pytest.raises(SubmissionError, match="fill='ridge'"):
        ccsbench.submit(predictions[10:], "random", name="tool", **leaderboard_paths)
    with pytest.raises(SubmissionError, match="at most 50%"):
        ccsbench.submit(predictions[:10], "random", name="tool", fill="ridge", **leaderboard_paths)
    ccsbench.submit(predictions[10:], "random", name="tool", fill="ridge", **leaderboard_paths)
    row = leaderboard.show(**leaderboard_paths).iloc[0]
    assert (row["name"], row["filled_with"], row["filled_rows"]) == ("tool", "ridge", 10)
    expected_values = np.r_[fill_predictions["ccs_pred"][:10], predictions["ccs_pred"][10:]]
    expected = ccsbench.evaluate(expected_values, "random", edition=fake_core_edition)
    assert row["mpd"] == pytest.approx(expected.score, abs=1e-4)

    ccsbench.submit(
        make_noisy_predictions(3), "random", name="informed", outside_data="more labels", **leaderboard_paths
    )
    with pytest.raises(SubmissionError, match="outside_data="):
        ccsbench.submit(predictions[10:], "random", name="other", fill="informed", **leaderboard_paths)
