import pandas as pd
import pytest
from rdkit import Chem

import ccsbench
from ccsbench.data.sources.catalogue import RAW_SOURCES_DIRECTORY
from ccsbench.errors import PredictionError
from ccsbench.evaluation.evaluation_set import CORE_NOISE_FLOOR


def test_evaluate_sigmaccs_file_with_own_labels(raw_dir):
    result = ccsbench.evaluate(raw_dir / "sigmaccs_test_predictions.csv", own_labels=True)
    metrics = [round(result.metrics[name], 4) for name in ("mpd", "median_pd", "rmse")]
    assert (result.n, metrics) == (559, [1.7918, 1.2018, 4.8814])


def test_evaluate_graphccs_file_with_own_labels(raw_dir):
    path = raw_dir / "graphccs_external1.csv"
    result = ccsbench.evaluate(path, own_labels=True, column="ccs_graphccs")
    assert (result.n, round(result.metrics["mpd"], 3)) == (1737, 2.119)
    with pytest.raises(PredictionError, match="prediction: ccs_graphccs, ccs_allccs2"):
        ccsbench.evaluate(path, own_labels=True)


@pytest.mark.parametrize(
    ("column", "rmse", "mpd"),
    [
        ("grace", 2.68, 1.74),
        ("qm", 6.22, 2.98),
        ("auto3d", 8.57, 5.08),
        ("crest", 6.68, 3.78),
        ("etkdg", 11.68, 6.55),
    ],
)
def test_evaluate_gpcl_reproduces_paper_table_5(column, rmse, mpd):
    metrics = ccsbench.evaluate(
        next(RAW_SOURCES_DIRECTORY.rglob("gpcl.csv")), own_labels=True, column=column
    ).metrics
    assert (metrics["rmse"], metrics["mpd"]) == pytest.approx(
        (rmse, mpd), abs=0.02
    )  # its inputs have one decimal


def test_core_noise_floor_matches_core_edition(core):
    assert round(core.noise_floor, 1) == CORE_NOISE_FLOOR


def test_compare_nine_tools_on_ts1(core, raw_dir):
    pairs = ccsbench.compare(raw_dir / "sigmaccs2_external1_predictions.csv", "ts1", edition=core)
    verdicts = pairs.set_index(["first", "second"])["verdict"]
    assert len(pairs) == 36
    assert verdicts["SigmaCCS2", "SigmaCCS"] == "better"
    assert verdicts["GraphCCS", "PACCS"] == "not distinguishable"


def test_evaluate_scores_external_sets_separately(core):
    ions = core.fold("external", "test").drop_duplicates("id")
    predictions = ions[["id"]].assign(ccs_pred=10 * ions["mass"] ** 0.5)
    result = ccsbench.evaluate(predictions, "external", edition=core)
    assert list(result.test_sets) == ["ts1", "ts2", "gpcl", "metlin", "food_contact", "ccsbase2"]
    ts1 = core.fold("ts1", "test")
    assert not ts1["id"].is_unique
    expected = pytest.approx(100 * (10 * ts1["mass"] ** 0.5 / ts1["ccs"] - 1).abs().mean())
    related_row_count = ts1["group"].isin(core.records()["group"]).sum()
    assert result.test_sets["ts1"].n == len(ts1) - related_row_count == 939
    assert result.test_sets["ccsbase2"].n == 1530 - 113
    set_scores = [result.test_sets[name].score for name in ("ts1", "ccsbase2", "food_contact", "metlin")]
    assert result.interval[0] < result.score == pytest.approx(sum(set_scores) / 4)
    outside = ccsbench.evaluate(predictions, "external", outside_data=True, edition=core)
    assert outside.score == pytest.approx((set_scores[0] + set_scores[2]) / 2)
    partial = ccsbench.evaluate(
        predictions[ions["test_set"] == "metlin"], "external", allow_partial=True, edition=core
    )
    assert partial.score == pytest.approx(set_scores[3])
    assert ccsbench.evaluate(predictions, "ts1", edition=core).metrics["mpd"] == expected


def test_evaluate_scores_transfer_control_separately(full):
    test, control = (full.fold(name, "test") for name in ("instrument", "instrument_control"))
    table = pd.concat(
        [test.assign(ccs_pred=test["ccs"] * 1.04), control.assign(ccs_pred=control["ccs"] * 1.02)]
    )
    result = ccsbench.evaluate(table[["id", "ccs_pred"]], "instrument", edition=full)
    assert (result.n, result.aligned_predictions.ignored_row_count, result.metrics["mpd"]) == (
        len(test),
        0,
        pytest.approx(4),
    )
    assert result.test_sets["instrument_control"].metrics["mpd"] == pytest.approx(2)


@pytest.mark.slow
def test_evaluate_resolves_random_smiles_and_suggests_edition(core, paper):
    fold_records = paper.fold("random", "test")
    molecules = [Chem.MolFromSmiles(smiles) for smiles in fold_records["smiles"]]
    random_smiles = [Chem.MolToRandomSmilesVect(mol, 1, 3, kekuleSmiles=True)[0] for mol in molecules]
    table = pd.DataFrame(
        {"smiles": random_smiles, "adduct": fold_records["adduct"], "ccs_pred": fold_records["ccs"] * 1.02}
    )
    assert ccsbench.evaluate(table, "random", edition=paper).metrics["mpd"] == pytest.approx(2)
    with pytest.raises(PredictionError, match="`edition='paper', split='random'`"):
        ccsbench.evaluate(table.assign(id=fold_records["id"]), "random", edition=core)
