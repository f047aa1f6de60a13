"""Create a leaderboard entry from predictions, or add them to one: `ccsbench.submit`."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.data.edition.reader import Edition, EditionLike, open_edition
from ccsbench.data.suite import is_pooled_split
from ccsbench.errors import (
    CCSBenchError,
    InvalidArgumentError,
    NotFoundError,
    SubmissionError,
    format_truncated_list,
)
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet
from ccsbench.evaluation.predictions.alignment import MissingRowsError
from ccsbench.evaluation.predictions.loader import (
    ColumnSelection,
    align_runs,
    create_prediction_reader,
    infer_split_and_edition,
    read_pooled_predictions,
)
from ccsbench.evaluation.predictions.readers import PredictionSources, ensure_source_list
from ccsbench.leaderboard.entries import (
    METADATA_FILENAME,
    PREDICTION_DECIMALS,
    Entry,
    LeaderboardStore,
    ScoredRun,
    compute_sha256,
    serialize_predictions,
)
from ccsbench.leaderboard.metadata import EntryMetadata, validate_metadata
from ccsbench.leaderboard.ranking import compute_rankings_with_held, pool_runs, select_rankable_runs
from ccsbench.leaderboard.run_metadata import (
    SubmittedRun,
    collect_entry_metadata,
    collect_run_metadata,
    infer_entry_name,
)
from ccsbench.leaderboard.validation import HELD_FOR_REVIEW, RANKED_EDITIONS, EntryValidator
from ccsbench.training.run_directory import require_same_model
from ccsbench.utils.directories import write_directory_atomically
from ccsbench.utils.files import PathLike, write_json
from ccsbench.utils.output_types import OutputType

logger = logging.getLogger(__name__)

MAX_FILLED_FRACTION = 0.5
_SOURCE_NAME = "The submission"  # in the errors of `validate_metadata`


def submit(
    predictions: PredictionSources,
    split: str | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    authors: str | Sequence[str] = (),
    code: str | None = None,
    command: str | None = None,
    paper: str | None = None,
    licence: str | None = None,
    pretraining: str | None = None,
    outside_data: str | None = None,
    disclosure: str | None = None,
    parameters: int | None = None,
    hardware: str | None = None,
    training_seconds: float | None = None,
    column: ColumnSelection = None,
    fill: str | None = None,
    replace: bool = False,
    dry_run: bool = False,
    board: PathLike | None = None,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Write predictions to a leaderboard entry, and rank it.

    Args:
        predictions: Any input of `evaluate`. Run directories supply their own name, edition, split and
            training costs, and may be of several splits.
        split: The split that prediction files were trained on, or `cv` or `suite`.
        name: The entry's name. Submit under it again to add a split.
        description: A sentence or two on the model.
        authors: One name, or several.
        code: The URL of the code.
        command: The shell command that reproduces the predictions. It is shown, and never run.
        paper: The URL of the paper.
        licence: The model's licence.
        pretraining: Any pretraining without CCS labels.
        outside_data: Any CCS labels from outside the split. This selects the `outside_data` track.
        disclosure: Any other way in which test records influenced the model, such as through its design.
        parameters: The model's parameter count.
        hardware: The hardware used for training.
        training_seconds: The training time of one seed.
        column: The column of predictions, or several that are seeds.
        fill: An entry, such as `ridge`, whose predictions fill the missing rows. The leaderboard
            reports this.
        replace: Overwrite these splits and fields of an existing entry. Its other splits are retained.
        dry_run: Write nothing.
        board: The directory of entries. Default: `./leaderboard`, and the installed entries.
        edition: An edition's name or directory, or an `Edition`. Default: `core`, or the only one built.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        The entry's ranking on each submitted test set. The column `folder` holds the entry's directory.

    Raises:
        SubmissionError: The metadata is not valid, rows are missing, the edition is not an official build
            of a ranked one, or existing results would be overwritten and `replace` is false.
        CCSBenchError: The predictions cannot be read or aligned, or are not of the same model.

    Example:
        >>> predictions = ccsbench.train("mass", "random")
        >>> ccsbench.submit(predictions, "random", name="Mine", board="entries")["entry"].tolist()
        ['mine']
    """
    store = LeaderboardStore.from_directory(board)
    submitted_runs, edition = _read_submitted_runs(predictions, split, column, edition, data_dir)
    explicit_fields = _drop_empty_fields(
        description=description,
        authors=[authors] if isinstance(authors, str) else list(authors),
        code=code,
        command=command,
        paper=paper,
        licence=licence,
        pretraining=pretraining,
        outside_data=outside_data,
        disclosure=disclosure,
    )
    fields = {
        "name": name or infer_entry_name(submitted_runs),
        **collect_entry_metadata(submitted_runs),
        **explicit_fields,
    }
    slug = validate_metadata(fields, _SOURCE_NAME).slug

    fill_entry = _load_fill_entry(store, fill, fields.get("outside_data")) if fill else None
    costs = _drop_empty_fields(parameters=parameters, hardware=hardware, training_seconds=training_seconds)
    submitted_at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    aligned_runs = [
        (run_fields | costs | {"submitted_at": submitted_at}, aligned)
        for run_edition, run_split, members in _group_runs_by_split(submitted_runs, edition, data_dir)
        for run_fields, aligned in _align_runs(members, run_edition, run_split, fill_entry)
    ]
    submission = validate_metadata(fields | {"runs": [run for run, _ in aligned_runs]}, _SOURCE_NAME)
    predictions_by_test_set = {
        run.test_set_key: aligned for run, (_, aligned) in zip(submission.runs, aligned_runs, strict=True)
    }

    entry_directory = store.directories[-1] / slug
    if dry_run:
        metadata = _merge_metadata(submission, _load_existing_entry(store, slug), explicit_fields, replace)
    else:
        with write_directory_atomically(
            entry_directory, "a leaderboard entry", OutputType.ENTRY.is_stored_in, write_file_list=False
        ) as staging_directory:
            existing_entry = _load_existing_entry(store, slug)
            metadata = _merge_metadata(submission, existing_entry, explicit_fields, replace)
            _write_entry(staging_directory, metadata, predictions_by_test_set, existing_entry)
    scored_runs = [
        ScoredRun(metadata, run, predictions_by_test_set[run.test_set_key])
        for run in metadata.runs
        if run.test_set_key in predictions_by_test_set
    ]
    return _rank_submission(scored_runs, store, data_dir).assign(folder=str(entry_directory))


def _drop_empty_fields(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, [], "")}


def _read_submitted_runs(
    sources: PredictionSources,
    split: str | None,
    column: ColumnSelection,
    edition: EditionLike,
    data_dir: PathLike | None,
) -> tuple[list[SubmittedRun], EditionLike]:
    """Return the runs in `sources`, and the edition, which the directory of a pooled split may record."""
    reader = create_prediction_reader("", column, "test")
    if split is None:
        recorded_split, recorded_edition = infer_split_and_edition(
            ensure_source_list(sources), edition, data_dir
        )
        if is_pooled_split(recorded_split):
            split, edition = recorded_split, recorded_edition
    if split is None or not is_pooled_split(split):
        runs = reader.read_runs(sources, ("seed", "data"))
        return [SubmittedRun.from_predictions(run, split) for run in runs], edition
    pooled_set = EvaluationSet.from_edition(open_edition(edition, data_dir), split)
    runs_by_split = read_pooled_predictions(sources, pooled_set, reader)
    submitted_runs = [
        SubmittedRun.from_predictions(run, training_split)
        for training_split, split_runs in runs_by_split.items()
        for run in split_runs
    ]
    return submitted_runs, edition


def _group_runs_by_split(
    runs: list[SubmittedRun], requested_edition: EditionLike, data_dir: PathLike | None
) -> list[tuple[Edition, str, list[SubmittedRun]]]:
    """Return the runs of each edition and split, after checking them against their recorded training."""
    groups, editions = defaultdict(list), {}
    for run in runs:
        training_edition, training_digest, training_split = map(
            run.get_training_metadata, ("edition", "digest", "split")
        )
        edition = open_edition(requested_edition or training_edition, data_dir)
        if edition.name not in RANKED_EDITIONS or not edition.official:
            problem = "an unofficial build" if edition.name in RANKED_EDITIONS else "not ranked"
            raise SubmissionError(
                f"Edition {edition.name} in {edition.folder} is {problem}. "
                f"The leaderboard accepts official builds of {', '.join(RANKED_EDITIONS)}."
            )
        if not (split := run.split or training_split):
            raise InvalidArgumentError(
                f"Pass `split=NAME` for the split that {run.predictions.origin} was trained on."
            )
        if training_split and training_digest != edition.digest:
            raise SubmissionError(
                f"{run.predictions.path} was trained on another edition or build ({training_edition}, digest "
                f"{str(training_digest)[:12]}) than {edition.name} (digest {edition.digest[:12]})."
            )
        if training_split and edition.get_training_split(training_split) != edition.get_training_split(split):
            raise SubmissionError(
                f"{run.predictions.path} was trained on the {training_split} split, not on {split}."
            )
        editions[edition.name] = edition
        groups[edition.name, split].append(run)
    return [(editions[name], split, members) for (name, split), members in groups.items()]


def _align_runs(
    runs: list[SubmittedRun], edition: Edition, split: str, fill_entry: Entry | None
) -> list[tuple[dict[str, Any], AlignedPredictions]]:
    """Return the `EntryRun` fields and the predictions, rounded as stored, for each test set of `split`."""
    run_metadata, evaluation_set = collect_run_metadata(runs), EvaluationSet.from_edition(edition, split)
    try:
        aligned = align_runs([run.predictions for run in runs], evaluation_set, fill_entry is not None)
    except MissingRowsError as error:
        raise SubmissionError(
            f"{error.problem}\nThe leaderboard accepts no partial coverage. "
            "Pass `fill='ridge'` to fill the missing rows."
        ) from None
    results = []
    for test_set, predictions in aligned.split_by_test_set().items():
        run_fields = {**edition.identity, "split": test_set, **run_metadata}
        if fill_entry and (missing_count := int((~predictions.covered).sum())):
            predictions = _fill_missing_predictions(predictions, fill_entry)
            run_fields |= {"filled_with": fill_entry.metadata.name, "filled_rows": missing_count}
        values = predictions.values.round(PREDICTION_DECIMALS)
        bounds = None if predictions.bounds is None else predictions.bounds.round(PREDICTION_DECIMALS)
        rounded = AlignedPredictions(predictions.evaluation_set, values, bounds=bounds)
        run_fields["sha256"] = compute_sha256(serialize_predictions(rounded, run_metadata["seeds"]))
        results.append((run_fields, rounded))
    return results


def _load_fill_entry(store: LeaderboardStore, name: str, outside_data: str | None) -> Entry:
    if (entry := store.load_entry(name)) is None:
        raise NotFoundError(
            f"`fill={name!r}` is not a leaderboard entry. Pass an entry's name, such as ridge."
        )
    if entry.metadata.outside_data and not outside_data:
        raise SubmissionError(
            f"{name} was trained with outside labels, so filling with it needs `outside_data=TEXT`."
        )
    return entry


def _fill_missing_predictions(predictions: AlignedPredictions, fill_entry: Entry) -> AlignedPredictions:
    """Fill the missing rows from the first seed of `fill_entry`. Drop the intervals, which they lack."""
    evaluation_set = predictions.evaluation_set
    if (missing_fraction := 1 - predictions.covered.mean()) > MAX_FILLED_FRACTION:
        raise SubmissionError(
            f"{missing_fraction:.0%} of {evaluation_set.title} is missing; "
            f"`fill={fill_entry.metadata.name!r}` can fill at most {MAX_FILLED_FRACTION:.0%}."
        )
    fill_values = fill_entry.load_split_predictions(evaluation_set)[evaluation_set.split or ""].values[:, :1]
    values = np.where(predictions.covered[:, None], predictions.values, fill_values)
    return AlignedPredictions(evaluation_set, values)


def _load_existing_entry(store: LeaderboardStore, slug: str) -> Entry | None:
    try:
        return store.load_entry(slug)
    except CCSBenchError as error:
        raise SubmissionError(f"{error}\nRepair or remove that entry first.") from None


def _merge_metadata(
    new: EntryMetadata, existing_entry: Entry | None, explicit_fields: Mapping[str, Any], replace: bool
) -> EntryMetadata:
    """Return the existing entry's metadata with `new` added. Overwriting anything requires `replace`."""
    if existing_entry is None:
        return new
    old, new_test_sets = existing_entry.metadata, {run.test_set_key for run in new.runs}
    if old.name.lower().split() != new.name.lower().split():
        raise SubmissionError(
            f"`name={new.name!r}` would share the directory {new.slug} with the entry {old.name!r}. "
            "Pass that exact name to add to it, or one that differs in its letters or digits."
        )
    retained_runs = [run for run in old.runs if run.test_set_key not in new_test_sets]
    for run in retained_runs:
        signatures = {f"The entry's {run.relative_path}": run.signature, "these runs": new.runs[0].signature}
        require_same_model(signatures, (), f"Choose a `name=NAME` other than {old.name!r}.")
    conflicts = [f"{run.edition}/{run.split}" for run in old.runs if run.test_set_key in new_test_sets]
    conflicts += [
        key for key, value in explicit_fields.items() if getattr(old, key) and getattr(old, key) != value
    ]
    conflicts += [
        key for key in ("pretraining", "outside_data") if getattr(new, key) and not getattr(old, key)
    ]
    if conflicts and not replace:
        raise SubmissionError(
            f"The entry {old.name!r} already exists, and this would replace its "
            f"{format_truncated_list(conflicts)}. Choose another `name=NAME`, or pass `replace=True`."
        )
    new_fields = {
        key: getattr(new, key) for key in ("name", "pretraining", "outside_data") if getattr(new, key)
    }
    old_fields = old.model_dump(exclude_none=True)
    fields = (old_fields | new_fields if replace else new_fields | old_fields) | dict(explicit_fields)
    submission_times = {run.sha256: run.submitted_at for run in old.runs}  # unchanged predictions keep theirs
    new_runs = [
        run.model_copy(update={"submitted_at": submission_times.get(run.sha256, run.submitted_at)})
        for run in new.runs
    ]
    runs = sorted([*retained_runs, *new_runs], key=lambda run: run.test_set_key)
    latest_revisions = {(run.edition, run.split): run.revision for run in runs}
    runs = [
        run.model_copy(update={"superseded": run.revision < latest_revisions[run.edition, run.split]})
        for run in runs
    ]
    return validate_metadata(fields | {"runs": runs}, _SOURCE_NAME)


def _write_entry(
    directory: Path,
    metadata: EntryMetadata,
    predictions_by_test_set: Mapping[tuple[str, int, str], AlignedPredictions],
    existing_entry: Entry | None,
) -> None:
    """Write the metadata and the new predictions, and copy the retained ones from `existing_entry`."""
    existing_runs = {run.test_set_key: run for run in existing_entry.metadata.runs} if existing_entry else {}
    for run in metadata.runs:
        path = directory / run.relative_path
        path.parent.mkdir(exist_ok=True)
        if run.test_set_key in predictions_by_test_set:
            path.write_bytes(serialize_predictions(predictions_by_test_set[run.test_set_key], run.seeds))
        elif existing_entry:
            path.write_bytes(existing_entry.read_run_bytes(existing_runs[run.test_set_key]))
    write_json(directory / METADATA_FILENAME, metadata.model_dump())


def _rank_submission(
    runs: list[ScoredRun], store: LeaderboardStore, data_dir: PathLike | None
) -> pd.DataFrame:
    """Return the ranking rows of `runs` among the other entries. A run held for review has no rank."""
    slug = runs[0].metadata.slug
    editions = {
        edition.name: edition for scored in runs if (edition := scored.predictions.evaluation_set.edition)
    }
    validator = EntryValidator(store, data_dir, editions.values())
    results = validator.validate_entries(editions, pending_runs=runs)
    held_results = [result for result in results if result.slug == slug and result.status == HELD_FOR_REVIEW]
    for detail in dict.fromkeys(result.detail for result in held_results):
        logger.warning(f"The entry is held for review, and has no rank: {detail}")
    held_digests = {result.run.digest for result in held_results if result.run}
    runs = [*pool_runs(runs), *runs]
    test_set_keys = {scored.run.test_set_key for scored in runs}
    other_results = [result for result in results if result.slug != slug]
    other_runs = select_rankable_runs(validator, other_results, {scored.run.split for scored in runs})
    rankings = compute_rankings_with_held(
        [
            scored
            for scored in (*runs, *other_runs)
            if scored.run.test_set_key in test_set_keys
            and (scored.metadata.slug != slug or scored.run.digest not in held_digests)
        ],
        [scored for scored in runs if scored.run.digest in held_digests],
    )
    return rankings[rankings["entry"] == slug].reset_index(drop=True)
