"""Packing of conformers into one token sequence, which avoids padding to the largest molecule."""

from collections.abc import Mapping

import numpy as np
import torch

from ..neural.training_config import Batch

SYMBOLS = (
    "[PAD]", "[CLS]", "[SEP]", "[UNK]", "C", "N", "O", "S", "H", "Cl", "F", "Br", "I", "Si", "P", "B",
    "Na", "K", "Al", "Ca", "Sn", "As", "Hg", "Fe", "Zn", "Cr", "Se", "Gd", "Au", "Li", "[MASK]",
)  # fmt: skip
PAD, CLS, SEP, UNK, MASK = 0, 1, 2, 3, 30
BUCKET_WIDTH = 8  # each sequence is padded to a multiple of this
THERMAL_ENERGY = 0.5924  # kT at 298 K, in kcal/mol


class ConformerDataset:
    """A view of ragged conformer arrays.

    `atoms` and `conformers` are per-molecule counts. They delimit `tokens` and `charges` (one per atom),
    `energies` (one per conformer) and the centred `coordinates` (one per atom of each conformer).
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], hydrogens: bool = True) -> None:
        self.arrays = arrays = arrays if hydrogens else _remove_hydrogens(arrays)
        self.atoms, self.conformers = arrays["atoms"].astype(int), arrays["conformers"].astype(int)
        self.first_atom, self.first_energy = _compute_starts(self.atoms), _compute_starts(self.conformers)
        self.first_position = _compute_starts(self.atoms * self.conformers)

    def pack(
        self, molecule_indices: np.ndarray, conformer_count: int = 1, round_shapes: bool = False
    ) -> Batch:
        """Return a batch with `conformer_count` sequences per molecule: CLS, the atoms, SEP and up to 7 PAD.

        Sequences are sorted by width, so that those of one width form a dense block. `starts` and `widths`
        give that layout, and `cls` (molecules × conformers) holds the CLS token indices in the caller's
        order. A missing conformer repeats the first and has infinite energy. `round_shapes` rounds the token
        and pair counts up, which limits the number of distinct shapes.
        """
        is_present = np.arange(conformer_count) < self.conformers[molecule_indices, None]
        conformer = np.where(is_present, np.arange(conformer_count), 0).ravel()
        molecule = np.repeat(molecule_indices, conformer_count)
        atom_counts = self.atoms[molecule]
        widths = _round_up(atom_counts + 2, BUCKET_WIDTH)
        order = np.argsort(widths, kind="stable")
        cls = np.empty_like(order)
        cls[order] = _compute_starts(widths[order])
        token_count, pair_count = int(widths.sum()), int((widths**2).sum())
        if round_shapes:
            token_count, pair_count = _round_to_bits(token_count + 1, 4), _round_to_bits(pair_count, 3)

        sequence = np.repeat(np.arange(len(atom_counts)), atom_counts)
        atom = np.arange(len(sequence)) - _compute_starts(atom_counts)[sequence]
        source, target = self.first_atom[molecule][sequence] + atom, cls[sequence] + 1 + atom
        tokens, charges = np.full(token_count, PAD), np.zeros(token_count, np.float32)
        tokens[cls], tokens[target], tokens[cls + atom_counts + 1] = CLS, self.arrays["tokens"][source], SEP
        if "charges" in self.arrays:
            charges[target] = self.arrays["charges"][source]
        coordinates = np.zeros((token_count, 3), np.float32)
        first_position = self.first_position[molecule] + conformer * atom_counts
        coordinates[target] = self.arrays["coordinates"][first_position[sequence] + atom]
        energies = self.arrays["energies"][self.first_energy[molecule] + conformer].reshape(is_present.shape)
        batch = {
            "tokens": tokens,
            "coordinates": coordinates,
            "charges": charges,
            "starts": cls[order],
            "widths": widths[order],
            "pair_starts": _compute_starts(widths[order] ** 2),
            "pair_slots": np.empty((pair_count, 0), np.float32),  # only its length matters
            "cls": cls.reshape(is_present.shape),
            "atoms": self.atoms[molecule_indices],
            "energies": np.where(is_present, energies, np.inf).astype(np.float32),
        }
        return {name: torch.from_numpy(values) for name, values in batch.items()}


def get_pair_indices(batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the query and key token indices of each pair slot. A padding slot's query is PAD."""
    slots = torch.arange(len(batch["pair_slots"]), device=batch["tokens"].device)
    sequence = torch.searchsorted(batch["pair_starts"], slots, right=True) - 1
    pair_start, start, width = (
        batch[name].index_select(0, sequence) for name in ("pair_starts", "starts", "widths")
    )
    pair_offset = slots - pair_start
    return (start + pair_offset // width).clamp(max=len(batch["tokens"]) - 1), start + pair_offset % width


def _remove_hydrogens(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the arrays without hydrogens. The origin remains the centroid of all atoms."""
    is_heavy, atoms = arrays["tokens"] != SYMBOLS.index("H"), arrays["atoms"]
    molecule_masks = np.split(is_heavy, np.cumsum(atoms)[:-1])
    coordinate_mask = np.concatenate(list(map(np.tile, molecule_masks, arrays["conformers"])))
    return {
        **arrays,
        **{name: arrays[name][is_heavy] for name in ("tokens", "charges") if name in arrays},
        "atoms": np.array([mask.sum() for mask in molecule_masks]),
        "coordinates": arrays["coordinates"][coordinate_mask],
    }


def _compute_starts(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def _round_up(values: np.ndarray, multiple: int) -> np.ndarray:
    return -(-values // multiple) * multiple


def _round_to_bits(value: int, bits: int) -> int:
    step = 1 << max(value.bit_length() - bits, 6)
    return -(-value // step) * step
