import json
import shutil

import pytest

import ccsbench
from ccsbench import leaderboard
from ccsbench.errors import NotFoundError


@pytest.fixture
def entry_directory(leaderboard_paths, make_noisy_predictions):
    ccsbench.submit(make_noisy_predictions(3), "random", name="m", **leaderboard_paths)
    return leaderboard_paths["board"] / "m"


def update_file(path, transform):
    path.write_text(transform(path.read_text("utf-8")), "utf-8", newline="")


@pytest.mark.parametrize(
    ("filename", "transform", "expected_detail"),
    [
        ("core/random.csv", lambda text: text.replace(".", ".0", 1), "altered"),
        ("core/random.csv", lambda text: text[:-2], "truncated"),
        (
            "core/random.csv",
            lambda text: "".join(text.splitlines(True)[:-5]),
            "truncated or incomplete: 5 ids",
        ),
        ("core/random.csv", lambda text: text + text.splitlines(True)[-1], "1 repeated"),
        ("core/random.csv", lambda text: text.replace("seed_0", "seed_0,ccs"), "exactly the columns"),
        ("core/random.csv", lambda text: text.replace(".", "x", 1), "damaged"),
        ("core/random.csv", lambda text: "", "damaged"),
        ("entry.json", lambda text: text.replace('"digest": "', '"digest": "0', 1), "digest"),
        ("entry.json", lambda text: text.replace('"name"', '"mpd": 0.1, "name"'), "mpd: Extra inputs"),
        ("entry.json", lambda text: text.replace('"code": null', '"code": "javascript:x"'), "web address"),
        ("entry.json", lambda text: text.replace('"m"', '"<script>"'), "must begin with"),
        ("entry.json", lambda text: text.replace('"random"', '"../../x"'), "lower-case"),
        ("entry.json", lambda text: text.replace('version": 3', 'version": 4'), "format version 4"),
        ("entry.json", lambda text: text[:40], "damaged"),
        ("entry.json", lambda text: "[" * 100_000, "entry.json"),
        ("entry.json", lambda text: text + " " * 600_000, "too large"),
    ],
)
def test_check_reports_damaged_entry(
    entry_directory, leaderboard_paths, filename, transform, expected_detail
):
    update_file(entry_directory / filename, transform)
    (row,) = leaderboard.check(**leaderboard_paths).itertuples()
    assert row.status == "invalid"
    assert expected_detail in row.detail
    assert leaderboard.show(**leaderboard_paths).empty


def test_check_identifies_wrong_split_or_edition(
    entry_directory, leaderboard_paths, make_noisy_predictions, fake_core_edition
):
    ccsbench.submit(make_noisy_predictions(3, "scaffold"), "scaffold", name="other", **leaderboard_paths)
    shutil.copy(leaderboard_paths["board"] / "other/core/scaffold.csv", entry_directory / "core/random.csv")
    update_file(
        leaderboard_paths["board"] / "other/entry.json",
        lambda text: text.replace(fake_core_edition.digest, "0" * 64),
    )
    split_detail, edition_detail = leaderboard.check(**leaderboard_paths)["detail"]
    assert "the test fold of core/scaffold" in split_detail
    assert "made for another edition" in edition_detail


def test_check_rejects_extra_files_and_symlinks(entry_directory, leaderboard_paths, tmp_path):
    (entry_directory / "setup.py").write_text("")
    assert "setup.py" in leaderboard.check(**leaderboard_paths)["detail"].item()
    (entry_directory / "setup.py").unlink()
    (entry_directory / "core/random.csv").rename(tmp_path / "link_target.csv")
    try:
        (entry_directory / "core/random.csv").symlink_to(tmp_path / "link_target.csv")
    except OSError:
        pytest.skip("a symbolic link needs Developer Mode on Windows")
    assert "symbolic link" in leaderboard.check(**leaderboard_paths)["detail"].item()


def test_check_accepts_crlf_line_endings(entry_directory, leaderboard_paths):
    update_file(entry_directory / "core/random.csv", lambda text: text.replace("\n", "\r\n"))
    assert leaderboard.check(**leaderboard_paths)["status"].tolist() == ["ok"]


def test_check_holds_contaminated_entry_until_reviewed(cli, leaderboard_paths, make_noisy_predictions):
    half_copied = make_noisy_predictions(4)
    half_copied[::2] = make_noisy_predictions(0)[::2]
    ccsbench.submit(half_copied, "random", name="half", **leaderboard_paths)
    ccsbench.submit(make_noisy_predictions(0.3), "random", name="whole", **leaderboard_paths)
    process = cli(
        "leaderboard",
        "check",
        "--board",
        leaderboard_paths["board"],
        "--data-dir",
        leaderboard_paths["data_dir"],
        status=2,
    )
    assert "equal the test labels" in process.stderr
    assert "below the measurement noise" in process.stderr
    assert leaderboard.show(**leaderboard_paths).empty
    digest = json.loads((leaderboard_paths["board"] / "whole/entry.json").read_text("utf-8"))["runs"][0][
        "sha256"
    ]
    (leaderboard_paths["board"] / "reviewed.txt").write_text(f"{digest}  # reproduced\n")
    assert leaderboard.show(**leaderboard_paths)["entry"].tolist() == ["whole"]


def test_check_without_edition_verifies_only_checksums(entry_directory, leaderboard_paths, tmp_path):
    paths_without_editions = leaderboard_paths | {"data_dir": tmp_path / "none"}
    assert leaderboard.check(**paths_without_editions)["status"].tolist() == ["not rescored"]
    with pytest.raises(NotFoundError, match="ccsbench build"):
        leaderboard.show(**paths_without_editions)
    update_file(entry_directory / "core/random.csv", lambda text: text[:-2])
    assert leaderboard.check(**paths_without_editions)["status"].tolist() == ["invalid"]


@pytest.mark.slow
def test_check_installed_baselines_cover_every_test_set(core, paper, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = leaderboard.check(data_dir=core.folder.parent)
    assert set(table["status"]) <= {"ok", "not rescored"}
    valid_runs = set(
        table.loc[table["status"] == "ok", ["entry", "edition", "split"]].itertuples(False, None)
    )
    for edition in (core, paper):
        test_sets = {name for split in edition.splits for name in edition.get_test_sets(split)}
        assert {
            (model, edition.name, name) for model in ("mass", "ridge") for name in test_sets
        } <= valid_runs
