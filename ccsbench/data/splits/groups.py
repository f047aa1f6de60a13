"""Leakage groups: the records that must be in the same fold."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ccsbench.chem.properties import MoleculeProperties, compute_group_key


def compute_leakage_groups(
    records: pd.DataFrame, properties_by_smiles: Mapping[str, MoleculeProperties]
) -> pd.Series:
    """Return each record's group: its skeleton, merged with tautomers and chain lipids of its formula."""
    properties = [properties_by_smiles[smiles] for smiles in records["smiles"]]
    keys = map(
        compute_group_key,
        records["skeleton"],
        records["formula"],
        (molecule.chain_lipid for molecule in properties),
    )
    return merge_groups_by_key(
        pd.Series(list(keys), index=records.index, dtype=object),
        records["skeleton"],
        pd.Series([molecule.tautomer for molecule in properties], index=records.index, dtype=object),
    )


def merge_groups_by_key(groups: pd.Series, *keys: pd.Series) -> pd.Series:
    """Merge the `groups` whose rows share any non-empty key, and return each row's merged group.

    A merged group takes the name that sorts first.
    """
    nodes, labels = pd.factorize(groups, sort=True)
    edges = []
    for key in keys:
        has_key = (key != "").to_numpy()
        keyed_nodes = pd.Series(nodes[has_key])
        edges.append(
            (keyed_nodes.to_numpy(), keyed_nodes.groupby(key.to_numpy()[has_key]).transform("min").to_numpy())
        )
    roots = find_component_roots(len(labels), *np.concatenate(edges, axis=1))
    return pd.Series(labels[roots[nodes]], index=groups.index, dtype=object)


def find_component_roots(node_count: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the lowest node of each node's connected component. Edges join `left` to `right`."""
    graph = coo_array((np.ones(len(left), bool), (left, right)), shape=(node_count, node_count))
    _, component = connected_components(graph, directed=False)
    return np.unique(component, return_index=True)[1][component]


def compute_hash_key(salt: str, key: str) -> bytes:
    """Return a sort key that gives the same pseudo-random order on every machine."""
    return hashlib.sha256(f"{salt}:{key}".encode()).digest()
