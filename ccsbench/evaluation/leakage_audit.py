"""`ccsbench.audit`: find and remove the rows of a training table that overlap a held-out fold."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import AdductError, parse_adduct, parse_adduct_headers
from ccsbench.chem.ion_resolution import IonRequest, list_equivalent_ions
from ccsbench.chem.notation import convert_to_line_notation
from ccsbench.data.builder.edition_specs import SPLIT_RULE_CLASSES
from ccsbench.data.edition.reader import EditionLike, open_edition
from ccsbench.data.splits.molecule_splits import MAX_SIMILARITY
from ccsbench.data.splits.rule import SplitRule
from ccsbench.errors import InputError, InvalidArgumentError, format_truncated_list
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.evaluation.overlap_keys import OVERLAP_TYPES, compute_structure_overlap
from ccsbench.evaluation.results import to_json_compatible
from ccsbench.io import TableSource, column_aliases, write_table
from ccsbench.io.column_detection import StructureTable
from ccsbench.io.readers import PARQUET_SUFFIXES, concatenate_chunks
from ccsbench.io.structure_files import convert_structures_to_frame, read_structures
from ccsbench.io.table import MISSING_VALUES, MOLBLOCK_COLUMN
from ccsbench.io.writers import validate_output_table
from ccsbench.utils.files import PathLike


@dataclass(frozen=True, repr=False)
class Audit:
    """The overlap between a training table and a held-out fold.

    Attributes:
        evaluation_set: The held-out fold.
        overlap_types: The checked types of overlap. `test` and `rows` have a boolean column for each.
        forbidden_overlaps: The types of overlap that count as leakage.
        max_similarity: The Tanimoto similarity above which a row has the overlap type `similarity`.
        test: The fold's records, with `nearest`, the maximum similarity to the table.
        rows: The results by the table's row number, with `nearest`, `problem` and `leaks`.
        clean: The table without the rows that leak or could not be checked.
        training_splits: For `suite` and `cv`, the audit against the test fold of each training split.
    """

    evaluation_set: EvaluationSet
    overlap_types: list[str]
    forbidden_overlaps: list[str]
    max_similarity: float
    test: pd.DataFrame
    rows: pd.DataFrame
    clean: pd.DataFrame
    training_splits: Mapping[str, "Audit"] = field(default_factory=dict)

    @property
    def overlap(self) -> dict[str, int]:
        """The number of the fold's records that overlap the table, by overlap type."""
        return {overlap_type: int(self.test[overlap_type].sum()) for overlap_type in self.overlap_types}

    @property
    def summary(self) -> pd.DataFrame:
        """One row per overlap type, with the counts `test_records` and `table_rows`, and `removed`."""
        counts = {"test_records": self.overlap, "table_rows": self.rows[self.overlap_types].sum().to_dict()}
        is_removed = [overlap_type in self.forbidden_overlaps for overlap_type in self.overlap_types]
        return pd.DataFrame(counts).assign(removed=is_removed)

    def to_dict(self) -> dict[str, Any]:
        """Return the counts in JSON-compatible types, as `ccsbench audit` prints them."""
        similarities = self.test["nearest"]
        problems = self.rows.loc[self.rows["problem"] != "", "problem"]
        split_summaries = {name: result.to_dict() for name, result in self.training_splits.items()}
        return to_json_compatible(
            {
                **self.evaluation_set.identity,
                "n": len(self.test),
                "overlap": self.overlap,
                "similarity": {
                    "limit": self.max_similarity,
                    "median": similarities.median(),
                    "max": similarities.max(),
                },
                "rows": len(self.rows),
                "rows_sharing": self.summary["table_rows"].to_dict(),
                "removed_for": self.forbidden_overlaps,
                "leaking_rows": int(self.rows["leaks"].sum()),
                "unreadable_rows": [{"row": row, "problem": problem} for row, problem in problems.items()],
                "clean_rows": len(self.clean),
                **({"training_splits": split_summaries} if split_summaries else {}),
            }
        )

    def __repr__(self) -> str:
        return f"Audit of {len(self.rows):,} rows against {self.evaluation_set.title}\n{self.summary}"


def audit(
    table: TableSource,
    split: str,
    out: PathLike | None = None,
    *,
    max_similarity: float | None = None,
    fold: str = "test",
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
    workers: int | None = None,
) -> Audit:
    """Count the overlap between a training table and a held-out fold, and remove the rows that leak.

    Args:
        table: The training data, in any form that `predict` reads.
        split: The split. Its rule defines which types of overlap are leakage. With `suite` or `cv`, a row
            is clean only if it is clean for every training split.
        out: The path of a table to write the clean rows to.
        max_similarity: Also remove each row whose Tanimoto similarity to a molecule of the fold is higher.
        fold: `test`, `validation` or `train`.
        edition: The name or directory of an edition, or an `Edition`. Default: `core`, or the only one built.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        workers: The number of processes. Default: one per core.

    Returns:
        An `Audit`, with the counts in `overlap` and `summary`, and the rows that do not leak in `clean`.

    Raises:
        InvalidArgumentError: If `max_similarity` is outside [0, 1].
        InputError: If `table` has no readable structure, or lacks the adducts that `split` needs.
        NotFoundError: If the file, the edition or the split does not exist.

    Example:
        >>> held_out = ccsbench.load("random", "test", edition="sample")["smiles"][0]
        >>> ccsbench.audit({"smiles": [held_out, "CCO"]}, "random", edition="sample").clean["smiles"].tolist()
        ['CCO']
    """
    if max_similarity is not None and not 0 <= max_similarity <= 1:
        raise InvalidArgumentError.from_value("max_similarity", max_similarity, "a number between 0 and 1")
    if out is not None:
        validate_output_table(out, [table])
    evaluation_set = EvaluationSet.from_edition(open_edition(edition, data_dir), split, fold)
    training_sets = evaluation_set.training_sets
    audits = audit_folds(table, list(training_sets.values()) or [evaluation_set], max_similarity, workers)
    result = (
        _combine_audits(evaluation_set, dict(zip(training_sets, audits, strict=True)))
        if training_sets
        else audits[0]
    )
    if out is not None:
        write_table(result.clean, out)
    return result


def audit_folds(
    table: TableSource,
    evaluation_sets: Sequence[EvaluationSet],
    max_similarity: float | None = None,
    workers: int | None = None,
) -> list[Audit]:
    """Return the audit of `table` against each of `evaluation_sets`, from one pass over its structures."""
    structure_table = _read_structure_table(table)
    notations = structure_table.get_structures()
    forbidden_by_set = [_list_forbidden_overlaps(held_out, max_similarity) for held_out in evaluation_sets]
    similarity_limit = MAX_SIMILARITY if max_similarity is None else max_similarity
    keys_by_set = compute_structure_overlap(
        notations.unique().tolist(),
        [held_out.rows for held_out in evaluation_sets],
        any("chemical_class" in forbidden for forbidden in forbidden_by_set),
        workers,
    )
    is_readable = (keys_by_set[0][0].loc[notations, "problem"] == "").to_numpy()
    readable_rows, audits = _select_source_rows(table, structure_table, is_readable), []
    for held_out, forbidden, keys in zip(evaluation_sets, forbidden_by_set, keys_by_set, strict=True):
        table_flags, fold_flags = _flag_overlaps(structure_table, *keys, forbidden, similarity_limit)
        problems = table_flags["problem"]
        if (problems != "").all():
            raise structure_table.create_row_error(
                problems.index[0], f"{problems.iloc[0]}, and no other row can be read either."
            )
        overlap_types = [name for name in fold_flags if name not in ("id", "smiles", "adduct", "nearest")]
        forbidden = [overlap_type for overlap_type in forbidden if overlap_type in overlap_types]
        table_flags["leaks"] = table_flags[forbidden].any(axis=1)
        clean = readable_rows[_find_clean_rows(table_flags)[is_readable]]
        audits.append(
            Audit(held_out, overlap_types, forbidden, similarity_limit, fold_flags, table_flags, clean)
        )
    return audits


def _find_clean_rows(table_flags: pd.DataFrame) -> np.ndarray:
    return (~table_flags["leaks"] & (table_flags["problem"] == "")).to_numpy()


def _list_forbidden_overlaps(evaluation_set: EvaluationSet, max_similarity: float | None) -> list[str]:
    """Return the types of overlap with `evaluation_set` that are leakage under its split's rule."""
    assert evaluation_set.edition is not None and evaluation_set.split is not None
    training_split = evaluation_set.edition.get_training_split(evaluation_set.split)
    forbidden = list(SPLIT_RULE_CLASSES.get(training_split, SplitRule).forbidden_overlaps)
    if evaluation_set.fold != "test" and "chemical_class" in forbidden:  # only the test fold is one class
        forbidden.remove("chemical_class")
    if max_similarity is not None and "similarity" not in forbidden:
        forbidden.append("similarity")
    return forbidden


def _combine_audits(pooled_set: EvaluationSet, audits_by_split: Mapping[str, Audit]) -> Audit:
    """Return the union of the audits. A type that some splits forbid is counted against those splits only."""
    audits = list(audits_by_split.values())
    first = audits[0]
    overlap_types = list(dict.fromkeys(name for result in audits for name in result.overlap_types))
    forbidden = [
        name for name in overlap_types if any(name in result.forbidden_overlaps for result in audits)
    ]
    table_flags, fold_flags = [], []
    for result in audits:
        ignored_types = dict.fromkeys(
            (name for name in forbidden if name not in result.forbidden_overlaps), False
        )
        table_flags.append(result.rows.assign(**ignored_types))
        fold_flags.append(result.test.assign(**ignored_types))
    rows = pd.concat(table_flags).drop(columns="problem").groupby(level=0, sort=False).max()
    rows["problem"] = first.rows["problem"]
    clean = first.clean[_find_clean_rows(rows)[_find_clean_rows(first.rows)]]
    test = pd.concat(fold_flags, ignore_index=True)
    return Audit(
        pooled_set, overlap_types, forbidden, first.max_similarity, test, rows, clean, audits_by_split
    )


def _flag_overlaps(
    table: StructureTable,
    keys_by_notation: pd.DataFrame,
    fold_keys: pd.DataFrame,
    forbidden: list[str],
    max_similarity: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one boolean column per overlap type, for the rows of `table` and for the fold's records."""
    notations = table.get_structures()
    table_keys = keys_by_notation.loc[notations].set_axis(notations.index)
    fold_keys = fold_keys.assign(group_and_adduct=fold_keys["group"] + " " + fold_keys["adduct"])
    optional_types = [name for name in ("formula", "chemical_class") if name in forbidden]
    keys_by_type = {name: table_keys[name] for name in (*OVERLAP_TYPES, *optional_types)}
    problems = table_keys["problem"].copy()
    if (adducts := _get_row_adducts(table)) is not None:
        shares_skeleton = table_keys["skeleton"].isin(fold_keys["skeleton"])
        is_related = shares_skeleton | table_keys["group"].isin(fold_keys["group"])
        ion_keys = _compute_ion_keys(table_keys, adducts[is_related[adducts.index].to_numpy()])
        keys_by_type = {"ion": ion_keys["ion"], **keys_by_type}
        if "group_and_adduct" in forbidden:  # only then does leakage depend on the adduct
            keys_by_type["group_and_adduct"] = ion_keys["group_and_adduct"]
            problems.update(ion_keys.loc[ion_keys["problem"] != "", "problem"].groupby(level=0).first())
    elif "group_and_adduct" in forbidden:
        raise InputError(
            f"{table.name} needs an adduct column for this split. "
            f"Its columns are: {format_truncated_list(table.frame.columns, 12)}."
        )
    table_flags, fold_flags = (
        pd.DataFrame(index=notations.index),
        fold_keys[["id", "smiles", "adduct"]].copy(),
    )
    for overlap_type, keys in keys_by_type.items():
        keys = keys[keys != ""]
        table_flags[overlap_type] = table_flags.index.isin(keys.index[keys.isin(fold_keys[overlap_type])])
        fold_flags[overlap_type] = fold_keys[overlap_type].isin(keys)
    table_similarity, fold_similarity = table_keys["similarity"], fold_keys["similarity"]
    return (
        table_flags.assign(
            similarity=table_similarity > max_similarity, nearest=table_similarity, problem=problems
        ),
        fold_flags.assign(similarity=fold_similarity > max_similarity, nearest=fold_similarity),
    )


def _get_row_adducts(table: StructureTable) -> pd.Series | None:
    """Return the adducts by row number, or None. A wide table's row has one per non-empty adduct column."""
    if column := table.adduct_column:
        return table.frame[column]
    column_adducts = [
        pd.Series(adduct, index=table.frame.index[~table.frame[column].str.lower().isin(MISSING_VALUES)])
        for column, adduct in parse_adduct_headers(table.frame.columns).items()
    ]
    return pd.concat(column_adducts) if column_adducts else None


def _compute_ion_keys(table_keys: pd.DataFrame, adducts: pd.Series) -> pd.DataFrame:
    """Return `ion`, `group_and_adduct` and `problem` by row number, once per equivalent ion."""
    row_keys = table_keys.loc[adducts.index]
    ion_keys = []
    for row_number, structure, group, adduct_text in zip(
        row_keys.index, row_keys["structure"], row_keys["group"], adducts, strict=True
    ):
        try:
            ions = list_equivalent_ions(IonRequest(structure, parse_adduct(adduct_text)))
            ion_keys += [(row_number, ion.id, f"{group} {ion.adduct.name}", "") for ion in ions]
        except AdductError as error:
            ion_keys.append((row_number, "", "", str(error)))
    return pd.DataFrame(ion_keys, columns=["row", "ion", "group_and_adduct", "problem"]).set_index("row")


def _read_structure_table(source: TableSource) -> StructureTable:
    table = concatenate_chunks(read_structures(Path(source) if isinstance(source, str) else source))
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows.")
    return table


def _select_source_rows(source: TableSource, table: StructureTable, mask: np.ndarray) -> pd.DataFrame:
    """Return the rows in `mask`, with the source's dtypes if it has any, and with molblocks as SMILES."""
    if not isinstance(source, str | os.PathLike):
        return convert_structures_to_frame(source)[mask]
    if Path(source).suffix.lower() in PARQUET_SUFFIXES:
        frame = pd.read_parquet(source)
        return (frame.reset_index() if any(frame.index.names) else frame)[mask]
    frame = table.frame[mask]
    if MOLBLOCK_COLUMN not in frame:
        return frame
    smiles_column = table.find_column(*column_aliases.SMILES) or "smiles"
    frame = frame.assign(**{MOLBLOCK_COLUMN: frame[MOLBLOCK_COLUMN].map(convert_to_line_notation)})
    return frame.drop(columns=smiles_column, errors="ignore").rename(columns={MOLBLOCK_COLUMN: smiles_column})
