"""Run a user's function `(train, validation, test) -> predictions` as a model on several training sets."""

import inspect
import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.errors import InvalidArgumentError, ModelError
from ccsbench.training.function_output import FunctionOutput, Training
from ccsbench.training.function_signature import compute_function_signature
from ccsbench.training.isolation.executor import iter_isolated_calls
from ccsbench.training.isolation.snapshot import FunctionSnapshot
from ccsbench.training.train import TrainingSet
from ccsbench.utils.checkpoints import compute_run_key
from ccsbench.utils.directories import lock_directory

logger = logging.getLogger(__name__)

ModelFunction = Callable[..., Any]
TEST_COLUMNS = ["id", "smiles", "adduct", "inchikey", "formula", "mass", "mz"]  # no measured value


def validate_model_options(model: object, preset: str | None, settings: object, workers: int | None) -> None:
    """Raise `InvalidArgumentError` unless `model` is a name or a function, and the options apply to it."""
    if not (isinstance(model, str) or callable(model)):
        raise InvalidArgumentError(
            f"`model` must be a registered model's name or a function, not a {type(model).__name__}."
        )
    if callable(model) and (preset or settings):
        raise InvalidArgumentError("`preset` and `settings` apply to a registered model, not to a function.")
    if isinstance(model, str) and workers is not None:
        raise InvalidArgumentError("`workers` applies to a function. A registered model uses every core.")
    if workers is not None and workers < 1:
        raise InvalidArgumentError.from_value("workers", workers, "at least 1")


def run_callable_model(
    function: ModelFunction,
    training_sets: Mapping[str, TrainingSet],
    seeds: Sequence[int],
    output_directory: Path | None,
    *,
    replace: bool = False,
    resume: bool = False,
    workers: int | None = None,
) -> Mapping[str, pd.DataFrame | Path]:
    """Call `function` for each training set and seed, each time in a new process and from its present state.

    Returns:
        The test predictions by the name of the training set, with a `seed` column. With `output_directory`,
        they are written to a subdirectory of that name, and their paths are returned.
    """
    if len(seeds) > 1 and "seed" not in inspect.signature(function).parameters:
        raise InvalidArgumentError(
            f"For the seeds {list(seeds)}, the function needs a parameter called `seed`."
        )
    if resume and output_directory is None:
        raise InvalidArgumentError("`resume=True` needs the `out=DIRECTORY` of the interrupted run.")
    iter_results = partial(_iter_results, FunctionSnapshot.from_function(function), training_sets, workers)
    trainings = [Training(name, seed) for name in training_sets for seed in seeds]
    if output_directory is None:
        return _concatenate_seeds(dict(iter_results(trainings)), trainings)

    data_key = compute_run_key(*(dict(item.provenance) for item in training_sets.values()))
    signature = compute_function_signature(function) | {"the data": data_key}
    with lock_directory(output_directory):
        output = FunctionOutput(output_directory, trainings, signature, replace)
        results = output.read_checkpoints(resume)
        with closing(iter_results([item for item in trainings if item not in results])) as new_results:
            for training, predictions in new_results:
                output.add_result(training, predictions)
                results[training] = predictions
        return output.publish(_concatenate_seeds(results, trainings))


def _iter_results(
    snapshot: FunctionSnapshot,
    training_sets: Mapping[str, TrainingSet],
    workers: int | None,
    trainings: Sequence[Training],
) -> Generator[tuple[Training, pd.DataFrame], None, None]:
    calls = {}
    for training in trainings:
        folds, provenance = training_sets[training.name].folds, training_sets[training.name].provenance
        # The test labels never reach the function's process.
        test = folds["test"].drop_duplicates("id", ignore_index=True)[TEST_COLUMNS]
        keywords = {"seed": training.seed, "split": provenance["split"]}
        calls[training] = partial(_call_function, folds["train"], folds["validation"], test, keywords)
    if calls:
        logger.info(f"Training on {trainings[0].name}, the first of {len(calls)} trainings.")
    with closing(iter_isolated_calls(snapshot, calls, workers)) as results:
        for count, (training, predictions) in enumerate(results, 1):
            logger.info(f"Finished {count} of {len(calls)}: {training.name}, seed {training.seed}.")
            yield (
                training,
                predictions.assign(seed=training.seed, **training_sets[training.name].declarations),
            )


def _call_function(
    train: pd.DataFrame,
    validation: pd.DataFrame,
    test: pd.DataFrame,
    keywords: Mapping[str, Any],
    function: ModelFunction,
) -> pd.DataFrame:
    parameters = inspect.signature(function).parameters
    accepted_keywords = {name: value for name, value in keywords.items() if name in parameters}
    result = function(train, validation, test.copy(), **accepted_keywords)
    return _convert_to_prediction_table(result, test, keywords["split"])


def _concatenate_seeds(
    results: Mapping[Training, pd.DataFrame], trainings: Sequence[Training]
) -> dict[str, pd.DataFrame]:
    return {
        name: pd.concat([results[item] for item in trainings if item.name == name], ignore_index=True)
        for name in dict.fromkeys(training.name for training in trainings)
    }


def _convert_to_prediction_table(result: Any, test: pd.DataFrame, split: str) -> pd.DataFrame:
    """Convert a function's return value to a table of `id`, `ccs_pred` and any interval bounds."""
    if isinstance(result, np.ndarray | list | tuple) and np.shape(result)[1:] in ((), (1,)):
        result = pd.Series(np.ravel(result))
    if isinstance(result, pd.Series):
        result = result.to_frame("ccs_pred")
    table = pd.DataFrame(result) if isinstance(result, pd.DataFrame | Mapping) else pd.DataFrame()
    if "id" not in table and len(table) == len(test):
        for index in (test.index, pd.Index(test["id"])):
            if set(table.index) == set(index):
                table = table.loc[index].assign(id=test["id"].to_numpy())
    if not {"id", "ccs_pred"} <= set(table.columns):
        raise ModelError(
            f"For the {len(test):,} test rows of {split}, the function returned a {type(result).__name__} "
            f"with {len(table):,} rows. It must return one CCS for each row of `test`: an array in its "
            "order, or a Series or DataFrame on its index with ccs_pred, and optionally ccs_low and ccs_high."
        )
    return table.filter(["id", "ccs_pred", "ccs_low", "ccs_high"])
