"""The transformer's pretraining corpus: unlabelled structures, standardised once and cached as arrays."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ccsbench.errors import InputError, NotFoundError
from ccsbench.utils.checkpoints import compute_run_key
from ccsbench.utils.files import PathLike, get_cache_directory
from ccsbench.utils.parallel import map_parallel

from ..neural.arrays import read_arrays, write_arrays
from ..neural.pretraining_data import iter_zinc_smiles, load_excluded_hashes, screen_rows, select_molecules

CORPUS_KIND = "corpus"


@dataclass(frozen=True)
class SmilesCorpus:
    """Standardised SMILES, with the computed properties that multitask pretraining predicts."""

    source: str
    smiles: np.ndarray  # of bytes
    properties: np.ndarray
    group_hashes: np.ndarray | None = None  # None in a file that does not record them

    def write(self, path: PathLike) -> None:
        arrays = {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}
        write_arrays(path, CORPUS_KIND, arrays, {"source": self.source})

    @classmethod
    def read(cls, path: PathLike, limit: int) -> "SmilesCorpus":
        arrays, metadata = read_arrays(path, CORPUS_KIND)
        return cls(metadata["source"], **{name: values[:limit] for name, values in arrays.items()})


def load_corpus(file: str, limit: int) -> SmilesCorpus:
    """Return the first `limit` structures of `file` (a table, list or `.npz` corpus); "" selects ZINC."""
    if file and not Path(file).is_file():
        raise NotFoundError(f"The pretraining file {file} does not exist.")
    if file.endswith(".npz"):
        return SmilesCorpus.read(file, limit)

    from ccsbench.io.structure_files import iter_numbered_structures

    from .features import compute_pretraining_properties

    source, excluded_hashes = Path(file).name or "ZINC", load_excluded_hashes()
    smiles_by_row = dict(islice(iter_numbered_structures(Path(file)), limit)) if file else {}
    key = compute_run_key(source, limit, smiles_by_row, sorted(excluded_hashes))
    cache_path = get_cache_directory("pretraining") / f"corpus-{key}.npz"
    if not cache_path.exists():
        if file:
            molecules = screen_rows(smiles_by_row, excluded_hashes)
        else:
            molecules = select_molecules(iter_zinc_smiles(), limit, excluded_hashes)
        if not molecules:
            raise InputError(f"{source} has no structure that is valid and not held out.")
        smiles = [molecule.smiles for molecule in molecules]
        properties = map_parallel(compute_pretraining_properties, smiles, "Properties")
        hashes = np.array([molecule.group_hash for molecule in molecules], np.uint32)
        SmilesCorpus(source, np.array(smiles, bytes), np.array(properties, np.float32), hashes).write(
            cache_path
        )
    return SmilesCorpus.read(cache_path, limit)
