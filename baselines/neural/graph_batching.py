"""Batching of molecular graphs, with a fixed number of neighbour slots for each atom."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from .ragged_arrays import split_ragged

EMPTY, SELF_LOOP, FIRST_BOND_KIND = 0, 1, 2
MIN_SLOT_COUNT = 5  # the atom itself and four neighbours


def build_edge_list(atom_count: int, bonds: Iterable[tuple[int, int, int]]) -> np.ndarray:
    """Return rows of (slot, atom, neighbour, kind) for both directions of each (atom, atom, bond kind)."""
    used_slot_counts = [0] * atom_count
    edges = []
    for first, second, kind in bonds:
        for atom, neighbour in ((first, second), (second, first)):
            used_slot_counts[atom] += 1
            edges.append((used_slot_counts[atom], atom, neighbour, FIRST_BOND_KIND + kind))
    return np.array(edges, np.int16).reshape(-1, 4)


def split_graphs(joined: Mapping[str, np.ndarray], *fields: str) -> list[dict[str, np.ndarray]]:
    """Return each molecule's `edges` and per-atom `fields` from the output of `join_ragged`."""
    names = (*fields, "edges")
    columns = [split_ragged(joined, name) for name in names]
    return [dict(zip(names, graph_arrays, strict=True)) for graph_arrays in zip(*columns, strict=True)]


def pack_graphs(graphs: Sequence[Mapping[str, np.ndarray]], multiple: int = 1) -> dict[str, np.ndarray]:
    """Concatenate graphs into one batch, padding the atom count to a multiple of `multiple`.

    Each graph has `edges` and per-atom arrays. In the result, `neighbours` and `kinds` are slots × atoms, and
    slot 0 is the self-loop. `owner` is each atom's graph index, or -1 for padding. Padding limits the number
    of distinct shapes, so that CUDA graphs can be replayed.
    """
    fields = [name for name in graphs[0] if name != "edges"]
    atom_counts = np.array([len(graph[fields[0]]) for graph in graphs])
    padding_count = -atom_counts.sum() % multiple
    packed = {}
    for name in fields:
        padding = np.zeros((padding_count, *graphs[0][name].shape[1:]), graphs[0][name].dtype)
        packed[name] = np.concatenate([*(graph[name] for graph in graphs), padding])
    owner = np.concatenate([np.repeat(np.arange(len(graphs)), atom_counts), np.full(padding_count, -1)])

    slot, atom, neighbour, kind = np.concatenate([graph["edges"] for graph in graphs]).T
    offset = np.repeat(atom_counts.cumsum() - atom_counts, [len(graph["edges"]) for graph in graphs])
    neighbours = np.tile(np.arange(len(owner)), (max(MIN_SLOT_COUNT, slot.max(initial=0) + 1), 1))
    kinds = np.full_like(neighbours, EMPTY)
    kinds[0] = SELF_LOOP
    neighbours[slot, atom + offset] = neighbour + offset
    kinds[slot, atom + offset] = kind
    return {**packed, "neighbours": neighbours, "kinds": kinds, "owner": owner}
