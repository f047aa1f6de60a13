import os

import pandas as pd
import pytest

from ccsbench.errors import OutputError
from ccsbench.training.callable_model import TEST_COLUMNS, run_callable_model
from ccsbench.training.train import load_folds
from ccsbench.utils.directories import lock_directory


@pytest.fixture
def run_model(sample, tmp_path):
    training_sets = {split: load_folds(split, sample) for split in ("random", "scaffold")}
    return lambda function, seeds=(0,), **options: run_callable_model(
        function, training_sets, seeds, tmp_path, workers=1, **options
    )


def create_function(ccs):
    """Return a constant model. The environment variables OFFSET and INTERRUPT are not in its signature."""

    def predict_constant(train, validation, test, split, seed):
        assert list(test) == TEST_COLUMNS
        if split == os.environ.get("INTERRUPT"):
            raise KeyboardInterrupt
        return [ccs + seed + int(os.environ.get("OFFSET", 0))] * len(test)

    return predict_constant


def read_values(directory):
    return [set(pd.read_csv(path)["ccs_pred"]) for path in sorted(directory.glob("*/predictions.csv"))]


@pytest.fixture
def interrupt_model(run_model, monkeypatch):
    def interrupt(function, **options):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setenv("INTERRUPT", "scaffold")
            run_model(function, **options)

    return interrupt


@pytest.mark.parametrize(("resume", "expected"), [(False, [{101}, {101}]), (True, [{100}, {101}])])
def test_run_callable_model_resumes_only_on_request(
    run_model, interrupt_model, tmp_path, monkeypatch, resume, expected
):
    interrupt_model(create_function(100))
    with pytest.raises(OutputError, match="ccs changed"):
        run_model(create_function(200), resume=True)
    monkeypatch.setenv("OFFSET", "1")
    run_model(create_function(100), resume=resume)
    assert read_values(tmp_path) == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == ["benchmark.json", "random", "scaffold"]


@pytest.mark.slow
def test_run_callable_model_protects_finished_run(run_model, interrupt_model, tmp_path, monkeypatch):
    for _ in range(2):  # an identical rerun needs no `replace`
        run_model(create_function(100), [0, 1])
    for function, seeds in ((create_function(200), [0, 1]), (create_function(100), [0])):
        with pytest.raises(OutputError, match="another model's predictions"):
            run_model(function, seeds)
    monkeypatch.setenv("OFFSET", "5")
    with pytest.raises(OutputError, match="another model's predictions"):
        run_model(create_function(100), [0, 1])
    interrupt_model(create_function(200), replace=True)
    assert read_values(tmp_path) == [{100, 101}] * 2
    run_model(create_function(200), replace=True, resume=True)
    assert read_values(tmp_path) == [{205}] * 2


def test_run_callable_model_rejects_occupied_directory(run_model, tmp_path):
    with lock_directory(tmp_path), pytest.raises(OutputError, match="Another process"):
        run_model(create_function(100))
    (tmp_path / "random/seed_0").mkdir(parents=True)
    (tmp_path / "random/seed_0/predictions.csv").touch()
    with pytest.raises(OutputError, match="holds other runs"):
        run_model(create_function(100), replace=True)
