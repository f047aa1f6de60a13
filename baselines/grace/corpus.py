"""GRACE's pretraining corpus: unlabelled conformers and their descriptors, readable without RDKit."""

import logging
from collections.abc import Sequence
from itertools import islice
from random import Random

import numpy as np

from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.data.edition.reader import EditionLike, open_edition
from ccsbench.errors import InputError, format_truncated_list
from ccsbench.io.structure_files import StructureSource, iter_numbered_structures
from ccsbench.utils.files import PathLike
from ccsbench.utils.output_validation import validate_output_path
from ccsbench.utils.parallel import map_batches_parallel

from ..neural.arrays import write_arrays
from ..neural.pretraining_data import (
    CorpusMolecule,
    hash_held_out_molecules,
    iter_zinc_smiles,
    load_excluded_hashes,
    screen_molecules,
    screen_rows,
    select_molecules,
)
from .features import build_conformer_arrays
from .pretraining import CORPUS_KIND
from .pretraining_targets import compute_targets
from .synthetic_molecules import generate_derivatives, generate_lipids, generate_peptides

logger = logging.getLogger(__name__)

DEFAULT_CORPUS_SIZE = 100_000
_GENERATED_FRACTIONS = ((generate_derivatives, 0.40), (generate_lipids, 0.04), (generate_peptides, 0.02))


def write_corpus(
    structures: StructureSource | None,
    output_path: PathLike,
    *,
    limit: int | None = None,
    edition: EditionLike = None,
    splits: Sequence[str] | None = None,
    data_dir: PathLike | None = None,
) -> list[CorpusMolecule]:
    """Write a corpus of the first `limit` structures, and return its molecules.

    Without `structures`, the corpus is a fixed mixture of ZINC and generated molecules. Every molecule of an
    official edition is excluded. With `edition` or `splits`, only the molecules that those hold out are
    excluded, and the edition's other molecules are added.
    """
    validate_output_path(output_path, "a corpus", [".npz"], [structures])
    if edition or splits:
        edition = open_edition(edition, data_dir)
        excluded_hashes = hash_held_out_molecules(edition, splits)
        edition_molecules = screen_molecules(edition.records()["smiles"].unique(), excluded_hashes)
    else:
        excluded_hashes, edition_molecules = load_excluded_hashes(data_dir), []
    if structures is None:
        molecules = select_default_molecules(limit or DEFAULT_CORPUS_SIZE, excluded_hashes)
    else:
        molecules = screen_rows(dict(islice(iter_numbered_structures(structures), limit)), excluded_hashes)
    by_smiles = {
        molecule.smiles: molecule for molecule in molecules + edition_molecules if not molecule.problem
    }

    conformers = get_or_generate_conformers(by_smiles)
    if failed := [f"{smiles} ({ensemble.route})" for smiles, ensemble in conformers.items() if not ensemble]:
        logger.warning(f"{len(failed):,} molecules have no conformer: {format_truncated_list(failed, 3)}.")
    conformers = {smiles: ensemble for smiles, ensemble in conformers.items() if ensemble}
    if not conformers:
        raise InputError("The corpus is empty: every structure is invalid, held out or has no conformer.")
    arrays = build_conformer_arrays(conformers)
    arrays["coordinates"] = arrays["coordinates"].astype(np.float16)  # the rounding error is below 0.01 Å
    targets = map_batches_parallel(compute_targets, list(conformers.items()), "Descriptors", None, 500)
    arrays["targets"] = np.array(targets, np.float16)
    arrays["group_hashes"] = np.array([by_smiles[smiles].group_hash for smiles in conformers], np.uint32)
    write_arrays(output_path, CORPUS_KIND, arrays, {})
    logger.info(f"The corpus has {len(conformers):,} molecules.")
    return [by_smiles[smiles] for smiles in conformers]


def select_default_molecules(count: int, excluded_hashes: set[int]) -> list[CorpusMolecule]:
    """Return `count` molecules from the generators and ZINC. A smaller corpus is a subset of a larger one."""
    molecules: list[CorpusMolecule] = []
    for generate, fraction in _GENERATED_FRACTIONS:
        molecules += select_molecules(generate(Random(0)), round(fraction * count), excluded_hashes)
    return molecules + select_molecules(iter_zinc_smiles(), count - len(molecules), excluded_hashes)
