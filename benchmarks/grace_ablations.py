"""GRACE's ablations with the small preset on core's scaffold split.

    python benchmarks/grace_ablations.py prepare DIR    # needs RDKit and the edition
    python benchmarks/grace_ablations.py fit DIR        # needs only DIR
    python benchmarks/grace_ablations.py score DIR      # prints the tables of docs/results.md

Ten conformers of a lipid take seconds, so the pooling modes are compared on the small molecules alone.
"""

import argparse
from pathlib import Path

import pandas as pd

import ccsbench
from ccsbench_baselines.remote.prepared_dataset import fit_prepared, prepare_dataset

SPLIT = "scaffold"
MAX_ATOMS = 35  # of a small molecule, hydrogens included

# The first variant of each study is the one that the others are compared with.
STUDIES = {
    "fusion": {
        "early": ("all", {}),
        "early_no_residual": ("all", {"residual": False}),
        "late": ("all", {"fusion": "late"}),
        "late_no_residual": ("all", {"fusion": "late", "residual": False}),
        "gasteiger": ("all", {"fusion": "late", "readout": "gasteiger"}),
        "gasteiger_no_residual": ("all", {"fusion": "late", "readout": "gasteiger", "residual": False}),
    },
    "pooling": {
        "single": ("small_single", {}),
        **{mode: ("small_ten", {"pooling": mode}) for mode in ("uniform", "boltzmann", "learned")},
    },
}


def load_small_molecule_folds():
    from rdkit import Chem

    def is_small(smiles):
        return Chem.AddHs(Chem.MolFromSmiles(smiles)).GetNumAtoms() <= MAX_ATOMS

    return {
        fold: rows[rows["smiles"].map(is_small)]
        for fold, rows in ccsbench.load(SPLIT, edition="core").items()
    }


def prepare_datasets(directory):
    small = {SPLIT: load_small_molecule_folds()}
    prepare_dataset("grace", small, directory / "small_single.npz", preset="small")
    prepare_dataset(
        "grace", small, directory / "small_ten.npz", preset="small", settings={"pooling": "uniform"}
    )
    prepare_dataset("grace", [SPLIT], directory / "all.npz", preset="small", edition="core")


def fit_variants(directory, seeds):
    for variants in STUDIES.values():
        for name, (dataset_name, settings) in variants.items():
            fit_prepared(directory / f"{dataset_name}.npz", directory / name, seeds=seeds, settings=settings)


def score_variants(directory):
    for study, variants in STUDIES.items():
        runs = {
            name: directory / name / SPLIT
            for name in variants
            if any((directory / name / SPLIT).glob("seed_*"))
        }
        options = {"edition": "core", "allow_partial": study == "pooling"}
        pairs = ccsbench.compare(runs, SPLIT, **options)
        scores = {name: ccsbench.evaluate(run, SPLIT, **options) for name, run in runs.items()}
        table = {
            name: {
                "n": evaluation.n,
                "seeds": evaluation.seeds,
                "mpd": evaluation.metrics["mpd"],
                "rmse": evaluation.metrics["rmse"],
            }
            for name, evaluation in scores.items()
        }
        print(pd.DataFrame(table).T.round(2).to_string(), end="\n\n")
        reference = next(iter(variants))
        with_reference = pairs[(pairs["first"] == reference) | (pairs["second"] == reference)]
        print(with_reference.round(2).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["prepare", "fit", "score"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.stage == "prepare":
        prepare_datasets(arguments.directory)
    elif arguments.stage == "fit":
        fit_variants(arguments.directory, range(arguments.seeds))
    else:
        score_variants(arguments.directory)
