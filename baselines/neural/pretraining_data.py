"""ZINC, and the exclusion of held-out molecules from any pretraining corpus.

Pretraining reads no label, but it must still not see the molecules of a validation or test fold.
Molecules are compared by the CRC-32 of their skeleton and of their leakage group. A collision, about one
in 100,000 molecules, only excludes a molecule that could have been used.
"""

import logging
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.data.edition.reader import Edition, list_built_editions, open_edition
from ccsbench.errors import CCSBenchError, format_truncated_list
from ccsbench.utils.files import PathLike
from ccsbench.utils.parallel import map_parallel

logger = logging.getLogger(__name__)

# Written by scripts/hash_official_molecules.py, so that a corpus does not depend on what is built locally.
OFFICIAL_HASHES_PATH = Path(__file__).with_name("official_molecules.npy")
HELD_OUT = "held out"


class CorpusMolecule(NamedTuple):
    smiles: str  # standardised, without isotope labels
    group_hash: int = 0
    skeleton_hash: int = 0
    problem: str = ""  # why it is excluded


def iter_zinc_smiles() -> Iterator[str]:
    """Yield ZINC's SMILES in file order, downloading the archive if necessary."""
    from ccsbench.data.sources.catalogue import fetch_raw_files

    with tarfile.open(fetch_raw_files(["zinc"]) / "zinc.tar.gz") as archive:
        for line in archive.extractfile("zinc.txt") or ():
            yield line.decode("ascii").strip()


def hash_key(key: str) -> int:
    return zlib.crc32(key.encode())


def hash_records(records: pd.DataFrame) -> set[int]:
    """Return the hashes of the records' skeletons and groups."""
    return set(map(hash_key, {*records["skeleton"], *records["group"]}))


def hash_held_out_molecules(edition: Edition, splits: Sequence[str] | None = None) -> set[int]:
    """Return the hashes of the validation and test folds of `splits`, or of all splits.

    The `cv` splits together hold out every molecule.
    """
    folds = [(split, fold) for split in splits or edition.splits for fold in ("validation", "test")]
    return set().union(*(hash_records(edition.fold(split, fold)) for split, fold in folds))


def load_excluded_hashes(data_dir: PathLike | None = None) -> set[int]:
    """Return the hashes of every molecule of an official edition, and of what other editions hold out."""
    editions = (open_edition(name, data_dir) for name in list_built_editions(data_dir))
    custom_editions = (edition for edition in editions if not edition.manifest["official"])
    return set(np.load(OFFICIAL_HASHES_PATH).tolist()).union(*map(hash_held_out_molecules, custom_editions))


def screen_molecules(structures: Iterable[str], excluded_hashes: set[int]) -> list[CorpusMolecule]:
    """Standardise each structure, and set `problem` if it is invalid or among `excluded_hashes`."""
    molecules = map_parallel(_standardize_molecule, list(structures), "Screening molecules")
    return [
        molecule._replace(problem=HELD_OUT)
        if not excluded_hashes.isdisjoint((molecule.group_hash, molecule.skeleton_hash))
        else molecule
        for molecule in molecules
    ]


def screen_rows(structures: dict[int, str], excluded_hashes: set[int]) -> list[CorpusMolecule]:
    """Return the molecules that pass `screen_molecules`, and log the row numbers of the others."""
    molecules = screen_molecules(structures.values(), excluded_hashes)
    rows = zip(structures, molecules, strict=True)
    if problems := [f"row {row} ({molecule.problem})" for row, molecule in rows if molecule.problem]:
        logger.warning(f"Excluded {len(problems):,} rows: {format_truncated_list(problems, 3)}.")
    return [molecule for molecule in molecules if not molecule.problem]


def select_molecules(
    structures: Iterator[str], count: int, excluded_hashes: set[int]
) -> list[CorpusMolecule]:
    """Return the first `count` structures that pass `screen_molecules` and have distinct skeletons."""
    selected: dict[int, CorpusMolecule] = {}
    while batch := list(islice(structures, count - len(selected))):
        for molecule in screen_molecules(batch, excluded_hashes):
            if not molecule.problem:
                selected.setdefault(molecule.skeleton_hash, molecule)
    return list(selected.values())


def _standardize_molecule(text: str) -> CorpusMolecule:
    from ccsbench.chem.isotopes import remove_isotope_labels
    from ccsbench.chem.notation import parse_structure
    from ccsbench.chem.properties import compute_group_key, is_chain_lipid

    try:
        structure, mol = parse_structure(text)
    except CCSBenchError as error:
        return CorpusMolecule("", problem=str(error))
    group = compute_group_key(structure.skeleton, structure.formula, is_chain_lipid(mol))
    return CorpusMolecule(
        remove_isotope_labels(structure.smiles), hash_key(group), hash_key(structure.skeleton)
    )
