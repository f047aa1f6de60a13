"""Build the fold tables and leakage reports of each split rule."""

import logging
from collections.abc import Mapping, Sequence

import pandas as pd

from ccsbench.data.edition.schema import FOLDS
from ccsbench.data.edition.writer import SplitData
from ccsbench.data.splits.leakage import add_novelty_columns, build_leakage_report
from ccsbench.data.splits.rule import (
    CONTROL,
    HELD_OUT,
    TEST,
    TRAIN,
    VALIDATION,
    WITHHELD,
    PropertiesBySmiles,
    SplitRule,
    assign_folds,
)
from ccsbench.data.splits.transfer_splits import ExternalSplit
from ccsbench.utils.progress import track_progress

logger = logging.getLogger(__name__)

MIN_TRAINING_RECORDS = 5
FixedFolds = Mapping[str, pd.Series]  # for each split, the fold of each record id


def make_splits(
    rules: Sequence[SplitRule],
    records: pd.DataFrame,
    external: Sequence[pd.DataFrame],
    properties_by_smiles: PropertiesBySmiles,
    fixed_folds: FixedFolds,
) -> dict[str, SplitData]:
    """Apply each rule, and return the splits by name. A split with an unfillable fold is omitted."""
    records = _cast_strings_to_object(records)
    if external:
        rules = [*rules, ExternalSplit(_cast_strings_to_object(pd.concat(external, ignore_index=True)))]
    splits: dict[str, SplitData] = {}
    with track_progress("Splitting", len(rules)) as advance:
        for rule in rules:
            splits |= _apply_split_rule(rule, records, properties_by_smiles, fixed_folds.get(rule.name))
            advance(1)
    if omitted_names := [rule.name for rule in rules if rule.name not in splits]:
        logger.warning(
            f"These records cannot fill the folds of every split; left out: {', '.join(omitted_names)}."
        )
    return splits


def _cast_strings_to_object(rows: pd.DataFrame) -> pd.DataFrame:
    """Cast string columns to `object`: `isin` with many values is 100 times slower on Arrow strings."""
    return rows.astype({column: object for column in rows if pd.api.types.is_string_dtype(rows[column])})


def _apply_split_rule(
    rule: SplitRule,
    records: pd.DataFrame,
    properties_by_smiles: PropertiesBySmiles,
    fixed_folds: pd.Series | None,
) -> dict[str, SplitData]:
    """Return the rule's split, followed by one split for each test set that is reported separately."""
    assignments = assign_folds(rule, records, properties_by_smiles, fixed_folds)
    assigned_records = records[assignments != WITHHELD]
    assigned_records = assigned_records.assign(split_group=rule.get_units(assigned_records), test_set="")
    folds = {
        fold: assigned_records[assignments[assigned_records.index] == fold] for fold in (*FOLDS, CONTROL)
    }
    if isinstance(rule, ExternalSplit):
        folds[TEST] = rule.test.assign(split_group=rule.test["group"])
    if len(folds[TRAIN]) < MIN_TRAINING_RECORDS or folds[VALIDATION].empty or folds[TEST].empty:
        return {}

    train = folds[TRAIN].assign(similarity=1.0, stereo_clean=True)
    validation, test, control = add_novelty_columns(
        [folds[fold] for fold in HELD_OUT], train, properties_by_smiles
    )
    separate_tests = (
        dict(list(test.groupby("test_set", sort=False))) if isinstance(rule, ExternalSplit) else {}
    )
    reports = list(separate_tests) or [rule.name]
    if len(control):
        separate_tests[f"{rule.name}_{CONTROL}"] = control
        reports += separate_tests
    test_folds = {rule.name: test} | separate_tests
    leakage = build_leakage_report({VALIDATION: validation} | test_folds, train, properties_by_smiles)
    return {
        name: SplitData(
            folds={TRAIN: train, VALIDATION: validation, TEST: rows},
            summary=rule.summary if name == rule.name else f"One test set of `{rule.name}`.",
            trains_on=rule.name,
            reports=reports if name == rule.name else [name],
            leakage={"split": name, VALIDATION: leakage[VALIDATION], TEST: leakage[name]},
            withheld=records.loc[assignments == WITHHELD, "id"].tolist(),
            details=rule.compute_details(records),
        )
        for name, rows in test_folds.items()
    }


def tabulate_folds_by_id(splits: Mapping[str, Mapping[str, pd.DataFrame]], ids: pd.Series) -> pd.DataFrame:
    """Invert `make_splits`: return a column for each split, with the fold of each record id."""
    columns = {}
    for name, folds in splits.items():
        ids_by_fold = {fold: rows["id"] for fold, rows in folds.items() if name != "external" or fold != TEST}
        if control := splits.get(f"{name}_{CONTROL}"):
            ids_by_fold[CONTROL] = control[TEST]["id"]
        fold_by_id = {id_: fold for fold, fold_ids in ids_by_fold.items() for id_ in fold_ids.tolist()}
        columns[name] = [fold_by_id.get(id_, WITHHELD) for id_ in ids.tolist()]
    return pd.DataFrame(columns, index=pd.Index(ids, name="id"))
