"""Find the nearest measured molecule for each ion, by Tanimoto similarity."""

import hashlib
from functools import lru_cache

import numpy as np
import pandas as pd
from safetensors.numpy import load, save

from ccsbench.chem.notation import parse_structure
from ccsbench.chem.similarity import compute_smiles_fingerprint, iter_similarity_blocks
from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.inference.output_columns import NEIGHBOUR_COLUMNS
from ccsbench.utils.cache import open_cache
from ccsbench.utils.frames import is_member
from ccsbench.utils.parallel import map_parallel


def add_nearest_neighbours(ions: pd.DataFrame, measurement_index: MeasurementIndex) -> pd.DataFrame:
    """Return `ions` with `NEIGHBOUR_COLUMNS`, preferring the neighbour's ion with the same adduct."""
    query_smiles = ions.loc[ions["id"] != "", "smiles_used"].unique().tolist()
    skeletons, reference_fingerprints = _load_fingerprints(measurement_index)
    query_fingerprints = list(map(compute_smiles_fingerprint, query_smiles))
    blocks = iter_similarity_blocks(query_fingerprints, reference_fingerprints) if query_smiles else ()
    best_matches = [(skeletons[row.argmax()], row.max()) for block in blocks for row in block]
    nearest = pd.DataFrame(best_matches, query_smiles, ["skeleton", "similarity"]).astype({"skeleton": str})
    queries = nearest.reindex(ions["smiles_used"]).assign(query_adduct=ions["adduct_used"].array)
    measured_ions = measurement_index.ions.reset_index()
    pairs = queries.reset_index(drop=True).reset_index().merge(measured_ions, on="skeleton")
    pairs = pairs.assign(is_other_adduct=pairs["adduct"] != pairs["query_adduct"])
    pairs = pairs.sort_values("is_other_adduct").drop_duplicates("index")
    main_peaks = measurement_index.find_peaks(pairs["id"]).drop_duplicates("id")
    pairs = pairs.join(main_peaks.set_index("id")["ccs"], on="id")
    neighbours = pairs.set_index("index").reindex(range(len(ions)))
    neighbours = neighbours.astype({"similarity": float}).round({"similarity": 2}).add_prefix("neighbour_")
    return ions.assign(**neighbours[NEIGHBOUR_COLUMNS].set_axis(ions.index))


def find_similar_molecules(smiles: str, measurement_index: MeasurementIndex, count: int) -> pd.DataFrame:
    """Return the best supported peak of each ion of the `count` measured skeletons most similar to `smiles`.

    The rows have a `similarity`, in decreasing order. The skeleton of `smiles` is excluded.
    """
    structure, _ = parse_structure(smiles)
    skeletons, reference_fingerprints = _load_fingerprints(measurement_index)
    (block,) = iter_similarity_blocks([compute_smiles_fingerprint(smiles)], reference_fingerprints)
    similarities = pd.Series(block[0], skeletons, float).drop(structure.skeleton, errors="ignore")
    similarities = similarities[similarities > 0].nlargest(count)
    ions = measurement_index.ions[is_member(measurement_index.ions["skeleton"], similarities.index)]
    ions = ions[ions["inchikey"] == ions.groupby("skeleton")["inchikey"].transform("first")]
    peaks = measurement_index.find_peaks(ions.index).drop_duplicates("id").set_index("id")
    ions = ions.join(peaks[["ccs", "is_doubtful"]]).assign(similarity=ions["skeleton"].map(similarities))
    return ions.sort_values(["similarity", "skeleton", "mz"], ascending=[False, True, True])


@lru_cache(maxsize=1)
def _load_fingerprints(measurement_index: MeasurementIndex) -> tuple[list[str], list[np.ndarray]]:
    """Return the measured skeletons and their fingerprints, which are cached on disk."""
    molecules = measurement_index.ions.drop_duplicates("skeleton")
    with open_cache("fingerprints", "measured") as cache:
        key = hashlib.sha256(" ".join(molecules["skeleton"].tolist()).encode()).hexdigest()
        if not (serialized := cache.read({key}).get(key)):
            fingerprints = map_parallel(
                compute_smiles_fingerprint, molecules["smiles"].tolist(), "Fingerprints"
            )
            end_offsets = np.cumsum(list(map(len, fingerprints)))
            serialized = save({"tokens": np.concatenate(fingerprints), "ends": end_offsets})
            cache.write({key: serialized})
    arrays = load(serialized)
    return molecules["skeleton"].tolist(), np.split(arrays["tokens"], arrays["ends"][:-1])
