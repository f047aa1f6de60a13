import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccsbench.stats.identification import compute_isomer_identification


def compute_naive_identification(rows, predicted):
    ions = [(*row, value) for row, value in zip(rows.itertuples(index=False), predicted, strict=True)]
    ions = [dict(zip([*rows.columns, "predicted"], ion, strict=True)) for ion in ions]
    ions = [ion for ion in ions if not ion["inferred"] and "[2H]" not in ion["smiles"]]
    credits, chances = [], []
    for ion in ions:
        candidates = [
            other for other in ions if (other["formula"], other["adduct"]) == (ion["formula"], ion["adduct"])
        ]
        if len({other["skeleton"] for other in candidates}) > 1:
            min_distance = min(abs(other["predicted"] - ion["ccs"]) for other in candidates)
            nearest = [other for other in candidates if abs(other["predicted"] - ion["ccs"]) == min_distance]
            credits.append(np.mean([other["skeleton"] == ion["skeleton"] for other in nearest]))
            chances.append(np.mean([other["skeleton"] == ion["skeleton"] for other in candidates]))
    return credits, chances


@given(st.integers(0, 10**6))
def test_compute_isomer_identification_matches_naive_loop(seed):
    rng, row_count = np.random.default_rng(seed), 40
    rows = pd.DataFrame(
        {
            "formula": rng.choice(list("ABCDEFG"), row_count),
            "adduct": rng.choice(["[M+H]+", "[M-H]-"], row_count),
            "skeleton": rng.choice(list("wxyz"), row_count),
            "smiles": rng.choice(["C", "[2H]C"], row_count, p=[0.9, 0.1]),
            "inferred": rng.random(row_count) < 0.1,
            "ccs": rng.integers(150, 156, row_count).astype(float),
            "split_group": range(row_count),
        },
        index=rng.permutation(row_count),
    )
    predictions = rng.integers(150, 156, (row_count, 2)).astype(
        float
    )  # whole numbers, so that there are ties
    (first_credits, chances), (second_credits, _) = (
        compute_naive_identification(rows, values) for values in predictions.T
    )
    actual = compute_isomer_identification(rows, predictions)
    assert actual["n"] == len(first_credits)
    assert (actual["top1"], actual["chance"]) == pytest.approx(
        (np.mean(first_credits + second_credits), np.mean(chances))
    )
    assert compute_isomer_identification(rows, np.full((row_count, 1), 150.0))["top1"] == pytest.approx(
        actual["chance"]
    )
