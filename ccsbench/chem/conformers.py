"""Seeded ETKDG conformers, relaxed with MMFF94. A failure is reported, never replaced by 2D coordinates."""

import time
from dataclasses import dataclass, field

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

MAX_ATOMS = 512  # hydrogens included
MAX_CONFORMERS = 100
TIMEOUT_SECONDS = 30  # for each route
TIMED_OUT = "embedding timed out"
_MAX_EMBEDDING_ATTEMPTS = 30
_RELAXATION_STEPS = 200

# ETKDG parameter overrides, tried in order. The last handles stereocentres that the ring system makes
# geometrically impossible. The keys are output values, and are stored in the cache.
_ROUTE_PARAMETERS = {
    "etkdg": {},
    "random start": {"useRandomCoords": True},
    "random start, stereo not enforced": {
        "useRandomCoords": True,
        "enforceChirality": False,
        "ignoreSmoothingFailures": True,
    },
}


@dataclass(frozen=True)
class ConformerSettings:
    """The parameters of conformer generation. Their values, in field order, form the cache key."""

    count: int = 1
    seed: int = 42
    # ETKDG's default initialization fails on most lipids, and extends the rest to twice the radius.
    random_start_above: int = 100  # atoms


@dataclass(frozen=True)
class Conformers:
    """The conformers of one molecule. The field names are keys in the conformer cache.

    Atoms are in the order of `Chem.AddHs(Chem.MolFromSmiles(smiles))`: heavy atoms first.
    """

    route: str  # the embedding method or, if there are no conformers, the reason for the failure
    force_field: str = ""  # MMFF94; UFF where that lacks parameters; empty if both do
    elements: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))  # atomic numbers
    coordinates: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 3), np.float32))  # K×N×3, Å
    energies: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))  # kcal/mol

    def __len__(self) -> int:
        return len(self.energies)


def embed_conformers(smiles: str, settings: ConformerSettings) -> Conformers:
    """Return up to `settings.count` conformers of a standardized SMILES, with explicit hydrogens."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    if mol.GetNumAtoms() > MAX_ATOMS:
        return Conformers(f"more than {MAX_ATOMS} atoms")
    routes = list(_ROUTE_PARAMETERS)[mol.GetNumAtoms() > settings.random_start_above :]
    with rdBase.BlockLogs():
        for route in routes:
            start_time = time.monotonic()
            _embed_with_route(route, mol, settings)
            if mol.GetNumConformers():
                force_field, energies = _relax_conformers(mol)
                return Conformers(
                    route,
                    force_field,
                    np.array([atom.GetAtomicNum() for atom in mol.GetAtoms()], np.uint8),
                    np.array([conformer.GetPositions() for conformer in mol.GetConformers()], np.float32),
                    np.array(energies, np.float32),
                )
            if time.monotonic() - start_time >= TIMEOUT_SECONDS:
                return Conformers(TIMED_OUT)
    return Conformers("no geometry satisfies the structure")


def build_mol_with_conformers(smiles: str, conformers: Conformers) -> Chem.Mol:
    """Return an RDKit molecule with explicit hydrogens and the coordinates of `conformers`."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    for positions in conformers.coordinates:
        conformer = Chem.Conformer(len(positions))
        conformer.SetPositions(positions.astype(float))
        mol.AddConformer(conformer, assignId=True)
    return mol


def _embed_with_route(route: str, mol: Chem.Mol, settings: ConformerSettings) -> None:
    parameters = rdDistGeom.ETKDGv3()
    parameters.randomSeed = settings.seed
    parameters.maxIterations = _MAX_EMBEDDING_ATTEMPTS
    parameters.timeout = TIMEOUT_SECONDS
    for name, value in _ROUTE_PARAMETERS[route].items():
        setattr(parameters, name, value)
    try:
        rdDistGeom.EmbedMultipleConfs(mol, settings.count, parameters)
    except (RuntimeError, ValueError):  # RDKit's invariant checks, on degenerate geometry
        mol.RemoveAllConformers()


def _relax_conformers(mol: Chem.Mol) -> tuple[str, list[float]]:
    """Minimize the conformers in place, and return the force field's name and their energies."""
    if rdForceFieldHelpers.MMFFHasAllMoleculeParams(mol):
        force_field, optimize = "MMFF94", rdForceFieldHelpers.MMFFOptimizeMoleculeConfs
    elif rdForceFieldHelpers.UFFHasAllMoleculeParams(mol):
        force_field, optimize = "UFF", rdForceFieldHelpers.UFFOptimizeMoleculeConfs
    else:
        return "", [0.0] * mol.GetNumConformers()
    return force_field, [energy for _, energy in optimize(mol, maxIters=_RELAXATION_STEPS)]
