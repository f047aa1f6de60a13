import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ccsbench.stats.paired_tests import compute_paired_differences, compute_ranks

ROWS = pd.DataFrame({"ccs": 100.0, "split_group": np.arange(400)})


def create_models(*errors):
    return {f"m{index}": 100 + np.reshape(error, (len(ROWS), -1)) for index, error in enumerate(errors)}


def simulate_models(simulate_clustered_errors, rng, scales, seed_count=1):
    groups, measured, _ = simulate_clustered_errors(rng, 150)
    models = {
        name: measured[:, None] + scale * rng.normal(size=(150, 1))[groups].repeat(seed_count, axis=1)
        for name, scale in scales.items()
    }
    return pd.DataFrame({"ccs": measured, "split_group": groups}), models


@pytest.mark.parametrize("t", [0.5, 1.5, 2.3, 6])
def test_compute_paired_differences_matches_t_test(t):
    first = np.random.default_rng(1).normal(5, 1, len(ROWS))
    second = np.full(len(ROWS), first.mean() + t * stats.sem(first))
    (pair,) = compute_paired_differences(ROWS, create_models(first, second)).itertuples()
    expected = stats.ttest_rel(first, second)
    assert pair.p == pytest.approx(expected.pvalue, abs=0.025 if t < 2 else 0.008)
    assert (pair.low, pair.high) == pytest.approx(expected.confidence_interval(), abs=0.006)
    assert (pair.n, pair.coverage, pair.difference) == (400, 1, pytest.approx(-t * stats.sem(first)))
    assert pair.verdict == ("better" if t > 2 else "not distinguishable")
    assert compute_paired_differences(ROWS, create_models(second, first))[
        "verdict"
    ].item() == pair.verdict.replace("better", "worse")


def test_paired_interval_widens_with_pair_count():
    rng = np.random.default_rng(2)
    first, second, *others = rng.normal(5, 1, (6, len(ROWS)))
    single_pair = compute_paired_differences(ROWS, create_models(first, second)).iloc[0]
    many_pairs = compute_paired_differences(ROWS, create_models(first, second, *others)).iloc[0]
    assert many_pairs["p"] > single_pair["p"]
    assert (many_pairs["high"] - many_pairs["low"]) / (
        single_pair["high"] - single_pair["low"]
    ) == pytest.approx(2.85 / 1.96, rel=0.08)


def test_paired_interval_widens_with_seed_variance():
    first, second = np.random.default_rng(2).normal(5, 1, (2, len(ROWS)))
    pair = compute_paired_differences(ROWS, create_models(np.c_[first - 0.2, first + 0.2], second)).iloc[0]
    error = np.hypot(stats.sem(first - second), 0.2)
    assert pair["high"] - pair["difference"] == pytest.approx(1.96 * error, rel=0.06)


def test_compute_ranks_is_non_decreasing():
    pairs = pd.DataFrame(
        [("a", "b", "not distinguishable"), ("a", "c", "better"), ("c", "b", "worse"), ("a", "d", "better")],
        columns=["first", "second", "verdict"],
    )
    assert compute_ranks(["a", "b", "c", "d"], pairs) == [1, 1, 3, 3]


def test_compute_paired_differences_cancels_shared_errors():
    rng = np.random.default_rng(2)
    first = rng.gamma(2, 2, len(ROWS)) + 1
    second = first + rng.normal(0, 0.1, len(ROWS))
    (pair,) = compute_paired_differences(ROWS, create_models(first, second)).itertuples()
    assert (pair.first, pair.second) == ("m0", "m1")
    assert (pair.low, pair.high) == pytest.approx(
        stats.ttest_rel(first, second).confidence_interval(), abs=0.001
    )


def test_compute_paired_differences_identical_and_disjoint_models():
    error, is_even = np.linspace(1, 2, len(ROWS)), np.arange(len(ROWS)) % 2 == 0
    (identical,) = compute_paired_differences(ROWS, create_models(error, error)).itertuples()
    assert (identical.verdict, identical.p) == (
        "not distinguishable",
        1,
    ) and identical.low < 0 < identical.high
    (disjoint,) = compute_paired_differences(
        ROWS, create_models(*(np.where(mask, error, np.nan) for mask in (is_even, ~is_even)))
    ).itertuples()
    assert (disjoint.verdict, disjoint.n, disjoint.coverage) == ("not distinguishable", 0, 0) and np.isnan(
        disjoint.p
    )


def test_compute_paired_differences_returns_all_pairs():
    pairs = compute_paired_differences(
        ROWS, create_models(*(np.full(len(ROWS), error) for error in range(1, 35)))
    )
    assert len(pairs) == 34 * 33 / 2 and set(pairs["verdict"]) == {"better"}
    assert pairs["p"].min() == 1 / 2001


@pytest.mark.slow
def test_compute_paired_differences_controls_familywise_error(simulate_clustered_errors):
    rng = np.random.default_rng(2)
    tables = [
        compute_paired_differences(
            *simulate_models(simulate_clustered_errors, rng, dict.fromkeys("abcde", 4))
        )
        for _ in range(400)
    ]
    assert 0.01 <= np.mean([(table["verdict"] != "not distinguishable").any() for table in tables]) <= 0.08


def test_compute_paired_differences_tolerates_outlier_model(simulate_clustered_errors):
    rows, models = simulate_models(
        simulate_clustered_errors, np.random.default_rng(3), {"good": 3, "poor": 5, "outlier": 5}
    )
    models["outlier"][0] *= 40
    models["copy"] = models["good"].astype(np.float32).astype(float)
    pairs = compute_paired_differences(rows, models)
    verdicts = pairs.set_index(["first", "second"])["verdict"]
    assert verdicts["good", "poor"] == "better"
    assert verdicts["poor", "copy"] == "worse"
    assert verdicts["good", "copy"] == "not distinguishable"
    assert compute_ranks(["good", "copy", "poor", "outlier"], pairs) == [1, 1, 3, 3]


def test_compute_paired_differences_accounts_for_seed_variance(simulate_clustered_errors):
    rows, models = simulate_models(
        simulate_clustered_errors, np.random.default_rng(4), {"a": 4}, seed_count=3
    )
    measured = rows[["ccs"]].to_numpy()

    def get_verdict(*factors):
        other = measured + (models["a"] - measured) * factors
        return compute_paired_differences(rows, {"a": models["a"], "b": other})["verdict"][0]

    assert get_verdict(1.1, 1.1, 1.1) == "better"
    assert get_verdict(0.8, 1.1, 1.4) == "not distinguishable"
