import numpy as np
import pytest

import ccsbench
from ccsbench import leaderboard
from ccsbench.data.suite import list_training_splits
from ccsbench.leaderboard.formatting import README_END_MARKER, README_START_MARKER, update_readme


def create_suite_predictions(edition, relative_error, metlin_error, seed=0):
    """Return predictions by training split, each off by exactly its relative error in a random direction."""
    rng, predictions = np.random.default_rng(seed), {}
    metlin_ids = edition.fold("metlin", "test")["id"]
    for split in list_training_splits(edition, "suite"):
        ions = edition.fold(split, "test")
        errors = np.where(ions["id"].isin(metlin_ids), metlin_error, relative_error)
        predictions[split] = ions[["id"]].assign(
            ccs_pred=ions["ccs"] * (1 + rng.choice([-1, 1], len(ions)) * errors)
        )
    return predictions


@pytest.mark.slow
def test_outside_data_track_ignores_public_laboratories(suite_edition, tmp_path):
    paths = {"board": tmp_path / "board", "data_dir": suite_edition.folder.parent}
    ccsbench.submit(create_suite_predictions(suite_edition, 0.06, 0.26), "suite", name="ridge", **paths)
    predictions = create_suite_predictions(suite_edition, 0.03, 0.02, seed=1)
    ccsbench.submit(predictions, "suite", name="informed", outside_data="METLIN", disclosure="<b>", **paths)

    rankings = leaderboard.show(**paths)
    suite = rankings[rankings["split"] == "suite"]
    assert suite["mpd"].tolist() == pytest.approx([7, 3], abs=1e-3)
    assert suite["ratio_to_ridge"].tolist() == pytest.approx([1, 0.5], abs=1e-3)
    assert rankings.loc[rankings["split"] == "metlin", "entry"].tolist() == ["ridge"]
    pair = ccsbench.compare(["informed", "ridge"], "suite", **paths).iloc[0]
    assert (pair["mpd_first"], pair["mpd_second"]) == pytest.approx((3, 6), abs=1e-3)

    readme_path = tmp_path / "README.md"
    readme_path.write_text(f"{README_START_MARKER}\n{README_END_MARKER}\n")
    update_readme(readme_path, rankings)
    second_track = readme_path.read_text(encoding="utf-8").partition("outside CCS labels")[2]
    assert "| 1 | informed | 3.00 |" in second_track
    assert r"Disclosure for informed: \<b\>" in second_track
