"""Operations on pandas columns."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def is_member(column: pd.Series, values: Collection[str]) -> pd.Series:
    """Return `column.isin(values)` for text, which pandas computes 100 times more slowly for many values."""
    has_match = pc.is_in(pa.array(column, pa.large_string()), pa.array(values, pa.large_string()))
    return pd.Series(has_match.to_numpy(zero_copy_only=False), column.index, bool)


def concatenate_notes(first: pd.Series, second: pd.Series) -> pd.Series:
    """Join two text columns with a semicolon, omitting empty values."""
    return (first.astype(str) + "; " + second.astype(str)).str.strip("; ")
