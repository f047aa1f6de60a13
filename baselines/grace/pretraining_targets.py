"""The descriptors that pretraining regresses from CLS. None of them uses a CCS label."""

from collections.abc import Sequence

import numpy as np
from rdkit import Chem

from ccsbench.chem.conformers import Conformers

from ..ensemble.features import featurise_molecules

_COLLISION_RADII = np.array([Chem.GetPeriodicTable().GetRvdw(number) + 1.0 for number in range(119)])  # Å
_PROJECTION_COUNT, _SCAN_LINE_COUNT = 16, 32


def compute_targets(molecules: Sequence[tuple[str, Conformers]]) -> list[np.ndarray]:
    """Return each molecule's graph descriptors, those of `ensemble`, followed by its shape descriptors."""
    graph_features = featurise_molecules([smiles for smiles, _ in molecules])
    return [
        np.concatenate([features.descriptors, compute_shape_descriptors(conformers)])
        for features, (_, conformers) in zip(graph_features, molecules, strict=True)
    ]


def compute_shape_descriptors(conformers: Conformers) -> np.ndarray:
    """Return the logarithms of five measures of the first conformer's size, absolute and relative to volume.

    They are the three principal spreads, the radius of gyration and the mean projected area.
    """
    coordinates, radii = conformers.coordinates[0].astype(float), _COLLISION_RADII[conformers.elements]
    centred = coordinates - coordinates.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    variances = variances + 0.5  # Å², for the size of an atom
    areas = np.array([*variances, variances.sum(), compute_projected_area(centred @ axes, radii)])
    return np.log(np.concatenate([areas, areas / (radii**3).sum() ** (2 / 3)]))


def compute_projected_area(coordinates: np.ndarray, radii: np.ndarray) -> float:
    """Return the area of the spheres' projection in Å², averaged over orientations."""
    x, y = _PROJECTION_AXES @ coordinates.T  # each is projections × atoms
    bottom, top = (y - radii).min(axis=1, keepdims=True), (y + radii).max(axis=1, keepdims=True)
    spacing = (top - bottom) / _SCAN_LINE_COUNT
    scan_lines = bottom + spacing * (np.arange(_SCAN_LINE_COUNT) + 0.5)
    half_chords = np.sqrt((radii**2 - (scan_lines[:, :, None] - y[:, None]) ** 2).clip(min=0))
    # With starts and ends sorted separately, a gap in the union is a start beyond the previous end.
    starts, ends = np.sort(x[:, None] - half_chords), np.sort(x[:, None] + half_chords)
    lengths = ends[..., -1] - starts[..., 0] - (starts[..., 1:] - ends[..., :-1]).clip(min=0).sum(axis=2)
    return float((lengths * spacing).sum(axis=1).mean())


def _build_projection_axes() -> np.ndarray:
    """Return two in-plane axes for each direction of a Fibonacci lattice on the hemisphere."""
    steps = np.arange(_PROJECTION_COUNT) + 0.5
    polar, azimuth = np.arccos(steps / _PROJECTION_COUNT), np.pi * (3 - np.sqrt(5)) * steps
    first = [np.cos(polar) * np.cos(azimuth), np.cos(polar) * np.sin(azimuth), -np.sin(polar)]
    second = [-np.sin(azimuth), np.cos(azimuth), np.zeros_like(azimuth)]
    return np.array([first, second]).swapaxes(1, 2)


_PROJECTION_AXES = _build_projection_axes()
