"""Hold uploads and results in memory, under identifiers that cannot be guessed."""

import secrets
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import TTLCache

RETENTION_MINUTES = 60
MAX_STORE_BYTES = 500_000_000

Item = TypeVar("Item")


class ExpiringStore(Generic[Item]):
    """Items that expire `retention_seconds` after their last use. A full store evicts the least recent."""

    def __init__(
        self, get_byte_count: Callable[[Item], int], retention_seconds: float = 60 * RETENTION_MINUTES
    ) -> None:
        self._cache: TTLCache[str, Item] = TTLCache(
            MAX_STORE_BYTES,
            retention_seconds,
            getsizeof=lambda item: min(get_byte_count(item), MAX_STORE_BYTES),
        )
        self._lock = threading.Lock()
        threading.Thread(target=self._expire_periodically, daemon=True).start()

    def add(self, item: Item) -> str:
        """Store `item`, and return its identifier."""
        item_id = secrets.token_urlsafe(12)
        with self._lock:
            self._cache[item_id] = item
        return item_id

    def get(self, item_id: str) -> Item | None:
        """Return the item, or None if it has expired."""
        with self._lock:
            if (item := self._cache.get(item_id)) is not None:
                self._cache[item_id] = item  # restarts its time to live, and updates its size
            return item

    def _expire_periodically(self) -> None:
        """Free the expired items, which the cache would otherwise keep until its next write."""
        while True:
            time.sleep(self._cache.ttl / 60)
            with self._lock:
                self._cache.expire()
