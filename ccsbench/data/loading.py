"""The public function `ccsbench.load`."""

from typing import overload

import pandas as pd

from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.data.edition.reader import Edition, EditionLike, open_edition
from ccsbench.data.edition.schema import FOLDS
from ccsbench.data.library.doubtful_values import find_doubtful_values
from ccsbench.data.library.peaks import assign_peaks
from ccsbench.utils.files import PathLike
from ccsbench.utils.frames import is_member


@overload
def load(
    *, measurements: bool = False, edition: EditionLike = None, data_dir: PathLike | None = None
) -> pd.DataFrame: ...
@overload
def load(
    split: str, *, measurements: bool = False, edition: EditionLike = None, data_dir: PathLike | None = None
) -> dict[str, pd.DataFrame]: ...
@overload
def load(
    split: str,
    fold: str,
    *,
    measurements: bool = False,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame: ...
def load(
    split: str | None = None,
    fold: str | None = None,
    *,
    measurements: bool = False,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame | dict[str, pd.DataFrame]:
    """Load an edition's records or measurements, or those of a split.

    Args:
        split: Name of a split. Default: load every row.
        fold: With `split`, one of `train`, `validation` and `test`. Default: all three.
        measurements: Load one row per independent measurement, in place of one record per ion. A fold has
            the measurements whose `record_id` is one of its records.
        edition: An edition's name or directory, or an `Edition`. Default: `core`, or the only one built.
        data_dir: Directory of the editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        A DataFrame or, for a `split` without a `fold`, a dictionary of DataFrames by fold.

    Raises:
        NotFoundError: The edition, split or fold does not exist.
        StoredFileError: A file of the edition cannot be read.

    Example:
        >>> len(ccsbench.load("random", "test", edition="sample")) < len(ccsbench.load(edition="sample"))
        True
    """
    edition = open_edition(edition, data_dir)
    if split is None:
        return _load_measurements(edition) if measurements else edition.records()
    folds = {name: edition.fold(split, name) for name in (FOLDS if fold is None else [fold])}
    if measurements:
        rows = _load_measurements(edition)
        folds = {
            name: rows[is_member(rows["record_id"], records["id"])].reset_index(drop=True)
            for name, records in folds.items()
        }
    return folds if fold is None else folds[fold]


def _load_measurements(edition: Edition) -> pd.DataFrame:
    index = MeasurementIndex([edition])
    rows = assign_peaks(index.measurements, index.agreement_limit)
    return rows.assign(is_doubtful=find_doubtful_values(rows) & ~rows["is_own"])
