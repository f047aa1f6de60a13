import json
import shutil

import numpy as np
import pytest

import ccsbench
from ccsbench import leaderboard


def get_ranks(paths, split=None):
    return leaderboard.show(split, **paths)[["split", "entry", "rank", "of"]].to_numpy().tolist()


@pytest.mark.parametrize("factor", [1, 0.99])
def test_submit_holds_copy_and_keeps_other_ranks(leaderboard_paths, make_noisy_predictions, factor):
    original = make_noisy_predictions(3)
    ccsbench.submit(original, "random", name="original", **leaderboard_paths)
    ccsbench.submit(make_noisy_predictions(9, "scaffold"), "scaffold", name="original", **leaderboard_paths)
    expected_ranks = get_ranks(leaderboard_paths)

    ccsbench.submit(make_noisy_predictions(3, "scaffold"), "scaffold", name="copy", **leaderboard_paths)
    copy = original.assign(ccs_pred=(factor * original["ccs_pred"]).round(1) + 0.001)
    assert ccsbench.submit(copy, "random", name="copy", **leaderboard_paths)["rank"].isna().all()
    assert get_ranks(leaderboard_paths) == expected_ranks
    assert get_ranks(leaderboard_paths, "scaffold") == expected_ranks[1:]
    statuses = leaderboard.check(**leaderboard_paths).set_index("entry")
    assert statuses.loc["copy", "detail"].str.contains("a copy of those of the entry 'original'").all()


def test_check_holds_renamed_entry_directory(leaderboard_paths, make_noisy_predictions):
    ccsbench.submit(make_noisy_predictions(3), "random", name="original", **leaderboard_paths)
    path = (
        shutil.copytree(leaderboard_paths["board"] / "original", leaderboard_paths["board"] / "a")
        / "entry.json"
    )
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"name": "a"}))
    assert leaderboard.check(**leaderboard_paths)["status"].tolist() == ["held for review", "ok"]


def test_submit_holds_suite_with_carried_state(suite_edition, tmp_path):
    rng, predictions = np.random.default_rng(0), {}
    for split in [
        *(f"cv_{index}" for index in range(5)),
        "scaffold",
        "similarity",
        "adduct_sensitive",
        "external",
    ]:
        ions = suite_edition.fold(split, "test").drop_duplicates("id")
        noise = rng.normal(1, 0.02 if split == "similarity" else 0.05, len(ions))
        predictions[split] = ions[["id"]].assign(ccs_pred=ions["ccs"] * noise)
    paths = {"board": tmp_path, "data_dir": suite_edition.folder.parent}
    (note,) = ccsbench.evaluate(predictions, "suite", edition=suite_edition).to_dict()["notes"]
    assert "kept state between trainings" in note
    assert ccsbench.submit(predictions, "suite", name="m", **paths)["rank"].isna().all()
    assert leaderboard.show("scaffold", **paths).empty

    runs = json.loads((tmp_path / "m/entry.json").read_text("utf-8"))["runs"]
    (tmp_path / "reviewed.txt").write_text(
        next(run["sha256"] for run in runs if run["split"] == "similarity")
    )
    assert leaderboard.show("suite", **paths)["rank"].tolist() == [1]
