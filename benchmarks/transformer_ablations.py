"""Test the SMILES transformer's pretraining and each extension, with paired tests on a subset of `full`.

python benchmarks/transformer_ablations.py prepare runs/study
python benchmarks/transformer_ablations.py fit runs/study [--preset small] [--seed N]...    (needs no RDKit)
python benchmarks/transformer_ablations.py report runs/study
"""

import argparse
import hashlib
from pathlib import Path

import pandas as pd

import ccsbench
from ccsbench_baselines.remote.prepared_dataset import fit_prepared, prepare_dataset
from ccsbench_baselines.transformer.corpus import load_corpus
from ccsbench_baselines.transformer.model import TransformerModel
from ccsbench_baselines.transformer.settings import TransformerSettings

SPLITS = ("instrument", "class")
RECORD_COUNTS = {"train": 6_000, "validation": 600, "test": 1_500}
ADDUCTS = ("[M+H]+", "[M-H]-", "[M+Na]+")
# The prepared file, and the settings that differ from its defaults.
VARIANTS = {
    "pretrained": ("transformer", {}),
    "unpretrained": ("transformer", {"pretraining_epochs": 0, "pretraining_file": ""}),
    "mlp": ("mlp", {}),
    "multitask": ("transformer", {"multitask": True}),
    "geometry": ("geometry", {}),
    "synthetic_bias": ("transformer", {"synthetic_instruments": 8}),
    "instrument_offsets": ("transformer", {"instrument_offsets": True}),
}


def select_subset(fold: pd.DataFrame, size: int) -> pd.DataFrame:
    """Return the first records with a main adduct, in the order of a hash of their group."""
    rows = fold[fold["adduct"].isin(ADDUCTS)]
    order = rows["group"].map(lambda group: hashlib.sha256(f"subset {group}".encode()).hexdigest())
    return rows.assign(order=order).sort_values(["order", "id"]).head(size)


def prepare_datasets(directory: Path) -> None:
    full, splits = ccsbench.open_edition("full"), {}
    for split in SPLITS:
        folds = {
            fold: select_subset(full.fold(split, fold), RECORD_COUNTS[fold])
            for fold in ("train", "validation")
        }
        tests = [
            select_subset(full.fold(name, "test"), RECORD_COUNTS["test"])
            for name in full.get_test_sets(split)
        ]
        splits[split] = {**folds, "test": pd.concat(tests)}
    load_corpus("", TransformerSettings.pretraining_structures).write(directory / "zinc.npz")
    prepare_dataset("mlp", splits, directory / "mlp.npz")
    prepare_dataset("transformer", splits, directory / "transformer.npz")
    prepare_dataset("transformer", splits, directory / "geometry.npz", settings={"geometry": True})


def fit_variants(directory: Path, variants: list[str], seeds: list[int], preset: str | None) -> None:
    for seed in seeds:
        for variant in variants:
            dataset_name, settings = VARIANTS[variant]
            if dataset_name != "mlp":
                size = TransformerModel.presets[preset] if preset else {}
                settings = {**size, "pretraining_file": str(directory / "zinc.npz"), **settings}
            # `instrument` trains on one platform, so no offset can be learned.
            splits = ["class"] if variant == "instrument_offsets" else SPLITS
            fit_prepared(
                directory / f"{dataset_name}.npz",
                directory / variant,
                splits=splits,
                seeds=[seed],
                settings=settings,
            )


def report_results(directory: Path) -> None:
    full = ccsbench.open_edition("full")
    for split in SPLITS:
        runs = {
            variant: sorted((directory / variant / split).glob("seed_*/predictions.csv"))
            for variant in VARIANTS
        }
        for test_set in full.get_test_sets(split):
            ids = select_subset(full.fold(test_set, "test"), RECORD_COUNTS["test"])["id"]
            seeds = {
                variant: [rows[rows["id"].isin(ids)] for rows in map(pd.read_csv, files)]
                for variant, files in runs.items()
                if files
            }
            pairs = pd.concat(
                ccsbench.compare(
                    {name: seeds[name] for name in (variant, "pretrained")},
                    test_set,
                    edition=full,
                    allow_partial=True,
                ).assign(seeds=len(seeds[variant]))
                for variant in seeds
                if variant != "pretrained"
            )
            print(pairs.round(3).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["prepare", "fit", "report"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="default: all")
    parser.add_argument("--seed", action="append", type=int, help="default: 0")
    parser.add_argument("--preset", choices=TransformerModel.presets, help="default: the published size")
    arguments = parser.parse_args()
    if arguments.step == "fit":
        fit_variants(
            arguments.directory, arguments.variant or list(VARIANTS), arguments.seed or [0], arguments.preset
        )
    else:
        {"prepare": prepare_datasets, "report": report_results}[arguments.step](arguments.directory)
