"""Character-level SMILES tokenisation, and packing of several sequences into each row of a batch."""

import heapq
from collections.abc import Sequence

import numpy as np

VOCABULARY_SIZE = 120  # more than printable ASCII needs
MAX_LENGTH = 512
PAD, MASK, GEOMETRY = 0, 1, 2
GEOMETRY_TOKEN_COUNT = 4
_FIRST_CHARACTER_ID = 3
_MIN_ROW_LENGTH = 128


def tokenise(smiles: str, geometry: bool = False) -> np.ndarray:
    """Return at most `MAX_LENGTH` token ids. With `geometry`, the last ones represent the conformer."""
    geometry_token_count = GEOMETRY_TOKEN_COUNT if geometry else 0
    characters = np.frombuffer(smiles[: MAX_LENGTH - geometry_token_count].encode("ascii"), np.uint8)
    return np.concatenate(
        [characters - ord("!") + _FIRST_CHARACTER_ID, np.full(geometry_token_count, GEOMETRY, np.uint8)]
    )


def pack_tokens(sequences: Sequence[np.ndarray], multiple: int = 1) -> dict[str, np.ndarray]:
    """Return rows of `tokens`, with their `positions` in their sequence and their `owner` (-1 for padding).

    Padding each sequence to the longest of a random batch would more than triple the work on `core`. The row
    count is a multiple of `multiple`, which limits the number of distinct shapes.
    """
    lengths = np.array([len(sequence) for sequence in sequences])
    row_length = max(_MIN_ROW_LENGTH, 1 << int(lengths.max() - 1).bit_length())
    row_count = -(-int(lengths.sum()) // (row_length * multiple)) * multiple
    while (starts := _assign_offsets(lengths.tolist(), row_count, row_length)) is None:
        row_count += multiple * max(1, row_count // (16 * multiple))

    owner = np.repeat(np.arange(len(lengths)), lengths)
    positions = np.arange(len(owner)) - (lengths.cumsum() - lengths)[owner]
    packed = np.zeros((3, row_count * row_length), np.int64)
    packed[2] = -1
    packed[:, starts[owner] + positions] = np.concatenate(sequences), positions, owner
    return dict(zip(("tokens", "positions", "owner"), packed.reshape(3, row_count, row_length), strict=True))


def _assign_offsets(lengths: list[int], row_count: int, row_length: int) -> np.ndarray | None:
    """Return each sequence's start offset by longest-first greedy bin packing, or None if a row overflows."""
    starts = [0] * len(lengths)
    row_heap = [(0, row) for row in range(row_count)]
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        used_length, row = row_heap[0]
        if used_length + lengths[index] > row_length:
            return None
        starts[index] = row * row_length + used_length
        heapq.heapreplace(row_heap, (used_length + lengths[index], row))
    return np.array(starts)
