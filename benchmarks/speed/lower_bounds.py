"""Lower bounds for `commands.py` to time: only the work that no implementation of a command could avoid."""

import io
import multiprocessing
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

import ccsbench

MIN_MOLECULES_FOR_POOL = 100


def map_distinct(function: Callable[[str], object], texts: Iterable[str]) -> list:
    """Call `function` once per distinct text. Forked workers start at no cost, unlike the package's."""
    distinct = list(dict.fromkeys(texts))
    if len(distinct) < MIN_MOLECULES_FOR_POOL:
        return list(map(function, distinct))
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(function, distinct, len(distinct) // MIN_MOLECULES_FOR_POOL)


def compute_keys(text: str) -> object:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        mol = Chem.MolFromInchi(text) if text.startswith("InChI=") else Chem.MolFromSmiles(text)
        return mol and (Chem.MolToInchiKey(mol), Chem.MolToSmiles(mol))


def read_and_key_smiles(path: str) -> pd.Series:
    """Return a table's SMILES, after computing each one's InChIKey and canonical form."""
    smiles = pd.read_csv(path)["smiles"]
    map_distinct(compute_keys, smiles)
    return smiles


def render_figures(count: int) -> None:
    from matplotlib.figure import Figure

    for _ in range(count):
        figure = Figure()
        figure.subplots().plot([0, 1])
        figure.savefig(io.BytesIO(), format="svg")


def resample_groups(rows: pd.DataFrame, mean_count: int) -> None:
    """Resample the groups 2,000 times, and compute the five sums that a bootstrap-t needs of each mean."""
    group_count, rng = rows["split_group"].nunique(), np.random.default_rng(0)
    counts = np.array(
        [np.bincount(rng.integers(group_count, size=group_count), None, group_count) for _ in range(2000)]
    )
    counts.astype(float) @ np.ones((group_count, 5 * mean_count))


def build(edition_name: str) -> None:
    from ccsbench.chem.properties import compute_molecule_properties

    edition = ccsbench.open_edition(edition_name)
    rows = edition.provenance()
    map_distinct(compute_keys, rows.loc[~rows["reason"].isin(["other_adduct", "not_sampled"]), "structure"])
    map_distinct(compute_molecule_properties, edition.records()["smiles"])
    render_figures(5)


def featurise_in_parallel(smiles: Iterable[str]) -> None:
    """Parse, key and featurise each molecule once, in batches on every core."""
    distinct = list(dict.fromkeys(smiles))
    batches = [distinct[start : start + 1000] for start in range(0, len(distinct), 1000)]
    if len(batches) < 2:
        return _featurise_batch(distinct)
    with multiprocessing.get_context("fork").Pool() as pool:
        pool.map(_featurise_batch, batches)
    return None


def _featurise_batch(smiles: list[str]) -> None:
    from rdkit import Chem, rdBase

    from ccsbench_baselines.ensemble.features import featurise_molecules

    with rdBase.BlockLogs():
        mols = list(map(Chem.MolFromSmiles, smiles))
        for mol in mols:
            Chem.MolToInchiKey(mol), Chem.MolToSmiles(mol)
    featurise_molecules(mols)


def load_measured_ions() -> pd.DataFrame:
    return ccsbench.open_edition("full").records(["id", "name", "smiles", "adduct", "mz", "mass", "ccs"])


def predict(path: str) -> None:
    load_measured_ions()
    featurise_in_parallel(pd.read_csv(path)["smiles"])


def run_minimal_rdkit_calls(path: str) -> None:
    """Parse, and compute the canonical SMILES, InChIKey and Morgan counts, on one core."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    morgan = GetMorganGenerator(radius=2)
    with rdBase.BlockLogs():
        for mol in map(Chem.MolFromSmiles, pd.read_csv(path)["smiles"]):
            Chem.MolToSmiles(mol), Chem.MolToInchiKey(mol), morgan.GetSparseCountFingerprint(mol)


def search(parse_smiles: bool) -> None:
    ions = load_measured_ions()
    ccsbench.open_edition("full").provenance(["id", "name", "ccs", "platform", "study"])
    if parse_smiles:
        map_distinct(_parse_smiles, ions["smiles"])


def _parse_smiles(smiles: str) -> None:
    from rdkit import Chem

    Chem.MolFromSmiles(smiles)


def annotate(features: str, candidates: str | None = None) -> None:
    """Featurise only the candidates within 10 ppm of a feature."""
    from ccsbench.chem.adducts import parse_adduct
    from ccsbench_baselines.mass import _compute_exact_mass

    peaks, ions = pd.read_csv(features), load_measured_ions()
    smiles = read_and_key_smiles(candidates) if candidates else ions["smiles"]
    masses = smiles.map(_compute_exact_mass) if candidates else ions["mass"]
    neutral = np.sort(peaks["mz"] - [parse_adduct(name).compute_mz(0) for name in peaks["adduct"]])
    featurise_in_parallel(
        smiles[neutral.searchsorted(masses * (1 + 1e-5)) > neutral.searchsorted(masses * (1 - 1e-5))]
    )


def audit(path: str) -> None:
    map_distinct(
        _compute_overlap_keys, [*pd.read_csv(path)["smiles"], *ccsbench.load("scaffold", "test")["smiles"]]
    )


def _compute_overlap_keys(smiles: str) -> object:
    from rdkit import Chem

    from ccsbench.chem.properties import compute_morgan_tokens, compute_scaffold

    mol = Chem.MolFromSmiles(smiles)
    return Chem.MolToInchiKey(mol), compute_scaffold(mol), compute_morgan_tokens(mol)


def generate_conformers(path: str) -> None:
    map_distinct(_generate_conformer, read_and_key_smiles(path))


def _generate_conformer(smiles: str) -> None:
    from rdkit import Chem
    from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    if rdDistGeom.EmbedMolecule(mol, maxAttempts=30, randomSeed=42) == 0:
        rdForceFieldHelpers.MMFFOptimizeMolecule(mol)


def export(edition: str) -> pd.DataFrame:
    rows = pd.concat(ccsbench.load("scaffold", edition=edition).values())
    rows[["id", "smiles", "adduct", "ccs"]].to_csv(io.StringIO())
    return rows


def train_mass(edition: str) -> None:
    from ccsbench_baselines.mass import _compute_exact_mass

    map_distinct(_compute_exact_mass, export(edition)["smiles"])


def train_ridge(edition: str) -> None:
    from ccsbench_baselines.ridge import compute_ridge_descriptors

    map_distinct(compute_ridge_descriptors, export(edition)["smiles"])


def score(edition: str, run_directory: str) -> None:
    pd.read_csv(Path(run_directory, "predictions.csv"))
    resample_groups(ccsbench.load("scaffold", "test", edition=edition), 12)


def load_leaderboard(means_per_entry: int = 0, editions: str = "*") -> None:
    """Read every entry and its test sets, and resample each set."""
    paths_by_test_set: dict[tuple[str, str], list[Path]] = {}
    for path in Path(__file__).parents[2].glob(f"leaderboard/*/{editions}/*.csv"):
        paths_by_test_set.setdefault((path.parent.name, path.stem), []).append(path)
    for (edition, split), paths in paths_by_test_set.items():
        rows = ccsbench.load(split, "test", edition=edition)
        tables = [pd.read_csv(path) for path in paths]
        if means_per_entry:
            resample_groups(rows, means_per_entry * len(tables))
