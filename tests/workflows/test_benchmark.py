import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import CCSBenchError, InvalidArgumentError, ModelError, OutputError
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.stats.bootstrap import ClusterBootstrap
from ccsbench.stats.metrics import compute_mpd_terms
from ccsbench.utils.directories import lock_directory

CV_SPLITS = [f"cv_{index}" for index in range(5)]
SINGLE_SPLIT_TASKS = ["scaffold", "similarity", "adduct_sensitive"]
TRAINING_SPLITS = [*CV_SPLITS, *SINGLE_SPLIT_TASKS, "external"]
SCORED_EXTERNAL_SETS = ["ts1", "ccsbase2", "food_contact", "metlin"]


def predict_from_mass(train, validation, test):
    """Return predictions with intervals in reverse order, so that they must be aligned by index."""
    ccs = test["mass"] ** 0.5 * (train["ccs"] / train["mass"] ** 0.5).median()
    return pd.DataFrame({"ccs_pred": ccs, "ccs_low": 0.9 * ccs, "ccs_high": 1.1 * ccs})[::-1]


@pytest.fixture(scope="module")
def baseline_board(suite_edition, tmp_path_factory):
    """A leaderboard with `mass` and `ridge` on the whole suite."""
    board = tmp_path_factory.mktemp("board")
    for model in ("mass", "ridge"):
        predictions = {
            split: ccsbench.train(model, split, edition=suite_edition) for split in TRAINING_SPLITS
        }
        ccsbench.submit(predictions, "suite", name=model, board=board, edition=suite_edition)
    return board


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("benchmark")


@pytest.fixture(scope="module")
def benchmark_result(suite_edition, baseline_board, output_directory):
    table_path = output_directory / "table.tex"
    return ccsbench.benchmark(
        predict_from_mass, output_directory, table=table_path, board=baseline_board, edition=suite_edition
    )


def test_benchmark_score_is_mean_of_five_tasks(suite_edition, benchmark_result, output_directory):
    def compute_errors(split):
        train, test = suite_edition.fold(split, "train"), suite_edition.fold(split, "test")
        return 100 * (predict_from_mass(train, None, test)["ccs_pred"] / test["ccs"] - 1).abs()

    expected_tasks = {
        "cv": pd.concat(map(compute_errors, CV_SPLITS)).mean(),
        **{split: compute_errors(split).mean() for split in SINGLE_SPLIT_TASKS},
        "external": np.mean([compute_errors(name).mean() for name in SCORED_EXTERNAL_SETS]),
    }
    actual = benchmark_result.to_dict()
    assert actual["tasks"] == pytest.approx(expected_tasks)
    assert actual["interval"][0] < actual["score"] == pytest.approx(np.mean([*expected_tasks.values()]))
    assert actual["identification"]["top1"] == pytest.approx(actual["identification"]["chance"])
    task_coverages = [task["coverage"] for task in actual["uncertainty"]["by_task"].values()]
    assert actual["uncertainty"]["coverage"] == pytest.approx(np.mean(task_coverages))
    assert {"ts2", "gpcl"} < set(actual["test_sets"])
    assert f"predict from mass & {actual['score']:.2f}" in (output_directory / "table.tex").read_text("utf-8")


def test_benchmark_standard_error_matches_naive_cluster_bootstrap(suite_edition, benchmark_result):
    rows, rng = benchmark_result.rows, np.random.default_rng(0)
    assert (rows.groupby("skeleton")["split_group"].nunique() == 1).all()
    group_indices, groups = pd.factorize(rows["split_group"])
    membership = pd.get_dummies(rows["part_of_task"]).to_numpy(float)  # rows x test sets
    set_weights, errors = rows["weight"].to_numpy() @ membership, rows["percent_difference"].to_numpy()
    resampled_counts = (
        np.bincount(rng.integers(len(groups), size=len(groups)), minlength=len(groups))[group_indices]
        for _ in range(400)
    )
    scores = [
        set_weights @ ((counts * errors) @ membership / (counts @ membership)) for counts in resampled_counts
    ]
    suite_rows = EvaluationSet.from_edition(suite_edition, "suite").rows
    terms = compute_mpd_terms(suite_rows, benchmark_result.aligned_predictions.values)
    standard_error = ClusterBootstrap(rows["split_group"]).compute_standard_errors_and_max_t(terms)[0]
    assert standard_error == pytest.approx(np.std(scores), rel=0.1)


@pytest.mark.slow
def test_exported_suite_scores_equally_in_every_command(
    suite_edition, baseline_board, benchmark_result, output_directory, cli, tmp_path
):
    edition_option, export_directory = ("--edition", suite_edition.folder), tmp_path / "mine"
    cli("export", "--split", "suite", "--out", "mine", *edition_option)
    assert sorted(path.name for path in export_directory.iterdir()) == sorted(TRAINING_SPLITS)
    for split in TRAINING_SPLITS:
        predictions = pd.read_csv(output_directory / split / "predictions.csv")[["id", "ccs_pred"]]
        test = pd.read_csv(export_directory / split / "test.csv", usecols=["id"])
        test.merge(predictions).to_csv(export_directory / split / "predictions.csv", index=False)
    expected_score = pytest.approx(benchmark_result.score, abs=1e-4)
    assert json.loads(cli("evaluate", "mine", "--json", *edition_option).stdout)["score"] == expected_score

    cv = ccsbench.evaluate(export_directory, "cv", edition=suite_edition)
    assert (cv.n, cv.score) == (len(suite_edition.records()), pytest.approx(benchmark_result.tasks["cv"]))
    single_table = cv.rows[["id", "ccs_pred"]]
    assert ccsbench.evaluate(single_table, "cv", edition=suite_edition).score == pytest.approx(cv.score)

    compare_options = ("--split", "suite", "--json", "--board", baseline_board, *edition_option)
    (pair,) = json.loads(cli("compare", "mine", "ridge", *compare_options).stdout)
    assert (pair["mpd_first"], pair["verdict"]) == (expected_score, "worse")
    cli("submit", "mine", "--split", "suite", "--name", "Mine", "--board", "board", *edition_option)
    rankings = ccsbench.leaderboard.show("suite", board=tmp_path / "board", edition=suite_edition)
    assert (rankings["split"].item(), rankings["mpd"].item()) == ("suite", expected_score)

    (export_directory / "cv_3").rename(tmp_path / "moved")
    with pytest.raises(CCSBenchError, match="no predictions for cv_3"):
        ccsbench.evaluate(export_directory, "suite", edition=suite_edition)


def test_benchmark_gives_no_advantage_to_memory(suite_edition, benchmark_result):
    labels_by_id = {}

    def predict_with_memory(train, validation, test):
        labels_by_id.update(zip(train["id"], train["ccs"], strict=True))
        return test["id"].map(labels_by_id).fillna(predict_from_mass(train, validation, test)["ccs_pred"])

    actual = ccsbench.benchmark(predict_with_memory, edition=suite_edition).score
    assert actual == pytest.approx(benchmark_result.score, rel=1e-12)


def test_benchmark_locks_directory_for_registered_model(suite_edition, tmp_path):
    with lock_directory(tmp_path), pytest.raises(OutputError, match="Another process"):
        ccsbench.benchmark("mass", tmp_path, edition=suite_edition)


def test_benchmark_trains_same_model_on_every_split(suite_edition, baseline_board, cli, tmp_path):
    output = cli("benchmark", "mass", "--out", "runs", "--json", "--edition", suite_edition.folder).stdout
    rankings = ccsbench.leaderboard.show("suite", board=baseline_board, edition=suite_edition).set_index(
        "entry"
    )
    assert json.loads(output)["score"] == pytest.approx(rankings.loc["mass", "mpd"], abs=1e-4)
    ccsbench.train("ridge", "cv_2", tmp_path / "runs/cv_2", replace=True, edition=suite_edition)
    with pytest.raises(InvalidArgumentError, match="not the same model"):
        ccsbench.evaluate(tmp_path / "runs", "suite", edition=suite_edition)


@pytest.mark.slow
def test_benchmark_reproduces_installed_mass_entry(core):
    rankings = ccsbench.leaderboard.show("suite", edition=core).set_index("entry")
    assert ccsbench.benchmark("mass", edition=core).score == pytest.approx(
        rankings.loc["mass", "mpd"], abs=1e-4
    )


def test_benchmark_invalid_arguments(suite_edition, sample):
    with pytest.raises(ModelError, match="one CCS for each row"):
        ccsbench.benchmark(lambda train, validation, test: train["ccs"], edition=suite_edition)
    with pytest.raises(InvalidArgumentError, match="`seed`"):
        ccsbench.benchmark(predict_from_mass, seed=[0, 1], edition=suite_edition)
    with pytest.raises(CCSBenchError, match="revision 2"):
        ccsbench.benchmark("mass", edition=sample)


def test_standings_contaminated_run_moves_no_rank(benchmark_result):
    aligned = benchmark_result.aligned_predictions
    leaked = replace(aligned, values=aligned.evaluation_set.rows[["ccs"]].to_numpy() * 1.0001)
    standings = replace(benchmark_result, aligned_predictions=leaked).standings
    assert standings["name"].tolist() == ["ridge", "mass", "predict from mass"]
    assert standings["rank"].fillna(0).tolist() == [1, 2, 0]
