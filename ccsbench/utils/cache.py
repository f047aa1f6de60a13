"""A persistent key-value cache for expensive results, in an SQLite file in the user's cache directory."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

from ccsbench.errors import StoredFileError
from ccsbench.utils.files import get_cache_directory


class SQLiteCache:
    """A table of byte strings by key."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")

    def read(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return the stored value of each of `keys` that has one."""
        query = "SELECT value FROM results WHERE key = ?"
        return {key: value for key in keys for (value,) in self._database.execute(query, (key,))}

    def write(self, values: Mapping[str, bytes]) -> None:
        """Store `values` in one transaction. An existing key keeps its value."""
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", values.items())


@contextmanager
def open_cache(subdirectory: str, name: str) -> Iterator[SQLiteCache]:
    """Yield the cache `name` in a subdirectory of the cache directory, creating it if necessary."""
    path = get_cache_directory(subdirectory) / f"{name}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            yield SQLiteCache(database)
    except sqlite3.DatabaseError as error:
        raise StoredFileError(f"The cache {path} cannot be used: {error}. It is safe to delete it.") from None
