"""Measure the pretrained model's settings out of distribution, on held-out parts of its training data.

python benchmarks/out_of_distribution.py studies   new molecules from held-out studies; about 20 CPU-minutes
python benchmarks/out_of_distribution.py adducts   rare adducts, with their groups held out
python benchmarks/out_of_distribution.py size      the largest molecules and the cyclic peptides, held out
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem

import ccsbench
from ccsbench.chem.adducts import parse_adduct
from ccsbench.models import create_model
from ccsbench_baselines.ensemble.study_effects import get_study_names
from ccsbench_baselines.fast.pretrained import AUXILIARY_SOURCE, PRETRAINED_SETTINGS, select_training_records

STUDY_FOLD_COUNT = 3
AMIDE = Chem.MolFromSmarts("[NR][CR]=O")
FoldIterator = Iterator[tuple[pd.DataFrame, pd.DataFrame]]


def iter_study_folds(records: pd.DataFrame) -> FoldIterator:
    """Yield the other studies' records, and the held-out studies' records of groups that those lack."""
    study_names = get_study_names(records).str.split(";").explode()
    fold = study_names.map(
        _assign_studies_to_folds(study_names[study_names != AUXILIARY_SOURCE], records["group"])
    )
    for fold_index in range(STUDY_FOLD_COUNT):
        is_held_out = (fold == fold_index).groupby(level=0).all().reindex(records.index)
        train = records[~is_held_out]
        yield train, records[is_held_out & ~records["group"].isin(train["group"])]


def _assign_studies_to_folds(study_names: pd.Series, groups: pd.Series) -> dict[str, int]:
    """Assign each study to the smallest fold, in descending order of its records of exclusive groups."""
    is_exclusive = study_names.groupby(groups.loc[study_names.index].to_numpy()).transform("nunique") == 1
    exclusive_counts = (
        is_exclusive.groupby(study_names.to_numpy()).sum().sort_values(ascending=False, kind="stable")
    )
    sizes, folds = np.zeros(STUDY_FOLD_COUNT), {}
    for study, size in exclusive_counts.items():
        folds[study] = int(sizes.argmin())
        sizes[folds[study]] += size + 1
    return folds


def iter_rare_adduct_folds(records: pd.DataFrame) -> FoldIterator:
    rare = records[~records["adduct"].isin(ccsbench.load_model("fast").adducts)]
    for _, test in rare.groupby(pd.factorize(rare["group"], sort=True)[0] % 2):
        yield records[~records["group"].isin(test["group"])], test


def iter_size_folds(records: pd.DataFrame) -> FoldIterator:
    common = records[records["adduct"].isin(ccsbench.load_model("fast").adducts)]
    measured = common[common["sources"] != AUXILIARY_SOURCE]
    is_cyclic, is_large = measured["smiles"].map(_is_cyclic_peptide), measured["mass"].rank(pct=True) > 0.96
    test = measured.assign(kind=np.where(is_cyclic, "cyclic peptides", "largest"))[is_cyclic | is_large]
    yield common[~common["group"].isin(test["group"])], test


def _is_cyclic_peptide(smiles: str) -> bool:
    mol = Chem.MolFromSmiles(smiles)
    macrocycle = {atom for ring in mol.GetRingInfo().AtomRings() if len(ring) >= 12 for atom in ring}
    return (
        sum({nitrogen, carbon} <= macrocycle for nitrogen, carbon, _ in mol.GetSubstructMatches(AMIDE)) >= 3
    )


def fit_and_predict(train: pd.DataFrame, test: pd.DataFrame, experiment: str) -> pd.DataFrame:
    if experiment == "studies":
        fast = create_model("fast", settings=PRETRAINED_SETTINGS)
        fast.fit(train, train[:0], Path())
        models = {"fast": fast, "ensemble": fast.teacher}
    else:
        models = {"ensemble": create_model("ensemble", "new_lab", {"auxiliary_source": AUXILIARY_SOURCE})}
        models["ensemble"].fit(train, train[:0], Path())
    if experiment == "size":
        models["ridge"] = create_model("ridge")
        models["ridge"].fit(train[train["sources"] != AUXILIARY_SOURCE], train[:0], Path())
    return pd.concat(test.join(model.predict(test)).assign(model=name) for name, model in models.items())


def compute_scores(rows: pd.DataFrame) -> pd.Series:
    """Return percentages. `fixed` is the half-width of a constant window with the same coverage."""
    error = np.log(rows["ccs"] / rows["ccs_pred"]).abs()
    coverage = rows["ccs"].between(rows["ccs_low"], rows["ccs_high"]).mean()
    return pd.Series(
        {
            "n": rows["ccs_pred"].count(),
            "mpd": 100 * (rows["ccs_pred"] / rows["ccs"] - 1).abs().mean(),
            "coverage": 100 * coverage,
            "half_width": 100 * np.log(rows["ccs_high"] / rows["ccs_pred"]).mean(),
            "fixed": 100 * error.quantile(coverage),
        }
    )


def main() -> None:
    experiments = {"studies": iter_study_folds, "adducts": iter_rare_adduct_folds, "size": iter_size_folds}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--out", type=Path, help="A parquet file for every row's predictions.")
    arguments = parser.parse_args()
    folds = experiments[arguments.experiment](select_training_records(ccsbench.open_edition("full")))
    rows = pd.concat([fit_and_predict(*fold, arguments.experiment) for fold in folds], ignore_index=True)
    if arguments.out:
        rows.to_parquet(arguments.out)
    rows["lipid"] = rows["chemical_class"] == "lipid"
    rows["charges"] = rows["adduct"].map(lambda name: min(abs(parse_adduct(name).charge), 2))
    slices = {"studies": ["lipid", "adduct", "chemical_class"], "adducts": ["charges"], "size": ["kind"]}
    for keys in ([], *([key] for key in slices[arguments.experiment])):
        print(
            rows.groupby(["model", *keys]).apply(compute_scores).query("n >= 30").round(2).to_string(),
            end="\n\n",
        )


if __name__ == "__main__":
    main()
