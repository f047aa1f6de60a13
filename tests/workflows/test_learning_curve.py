import pandas as pd
import pytest

from ccsbench.errors import InvalidArgumentError
from ccsbench.workflows.learning_curve import measure_learning_curve


def test_measure_learning_curve_shares_nested_subsets(sample, tmp_path):
    options = {"percentages": [100, 20, 50], "edition": sample}
    curve = measure_learning_curve("mass", "random", tmp_path, **options)
    train, test = sample.fold("random", "train"), sample.fold("random", "test")
    ids = [
        set(pd.read_csv(tmp_path / f"{n}_percent/seed_0/train_predictions.csv")["id"]) for n in (20, 50, 100)
    ]
    assert ids[0] < ids[1] < ids[2] == set(train["id"])
    assert list(curve["records"]) == [len(train) // 5, len(train) // 2, len(train)]
    with pytest.raises(InvalidArgumentError, match="not the same model"):
        measure_learning_curve("ridge", "random", tmp_path, **options)

    def predict_mean(train, validation, test):
        return [train["ccs"].mean()] * len(test)

    means = [train.loc[train["id"].isin(subset), "ccs"].mean() for subset in ids]
    expected = [100 * (mean / test["ccs"] - 1).abs().mean() for mean in means]
    assert list(measure_learning_curve(predict_mean, "random", **options)["mpd"]) == pytest.approx(expected)


@pytest.mark.parametrize("percent", [0, 101])
def test_measure_learning_curve_rejects_invalid_percentage(sample, percent):
    with pytest.raises(InvalidArgumentError, match="percentages"):
        measure_learning_curve("mass", "random", percentages=[percent], edition=sample)
