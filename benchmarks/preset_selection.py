"""Compare variants of GRACE's pretraining, and candidates for a CPU preset of GraphCCS. It needs a GPU.

    ccsbench grace corpus --limit 20000 --out corpus.npz
    python benchmarks/preset_selection.py grace --corpus corpus.npz --out runs/presets
    python benchmarks/preset_selection.py graphccs --out runs/presets

Only the training and validation folds of `cv_0` are used. Three tenths of the training fold's groups join the
validation fold, which triples its size. Repeat a command to resume it.
"""

import argparse
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

import ccsbench
from ccsbench.models import is_model_directory
from ccsbench.stats.metrics import compute_mpd
from ccsbench_baselines.grace.pretraining import pretrain_encoder
from ccsbench_baselines.remote.prepared_dataset import fit_prepared, prepare_dataset

ENCODER = {"layers": 4, "width": 128, "gaussians": 32, "hydrogens": False, "dropout": 0.0}
PRETRAINING = {"epochs": 10, "batch_size": 128, "rate": 2e-3}
FINE_TUNING = {"epochs": 15, "huber": 2.0, "adapter_rate": 1e-3, "encoder_rate": 3e-4}
FULL_SIZE = {"layers": 15, "width": 512, "gaussians": 128}
# For each variant: changes to the encoder, to pretraining, and to each of its fine-tuning runs.
GRACE_VARIANTS = {
    "15x512": (FULL_SIZE, {"rate": 4e-4}, [{"encoder_rate": rate, "epochs": 10} for rate in (1e-4, 3e-5)]),
    "4x128": ({}, {}, [{}, {"encoder_rate": 1e-3}, {"encoder_rate": 1e-4}, {"dropout": 0.1, "epochs": 30}]),
    "4x128-hydrogens": ({"hydrogens": True}, {}, [{}]),
    "4x128-both": ({}, {"objective": "both"}, [{}]),
    "4x128-denoising": ({}, {"objective": "denoising"}, [{}]),
    "4x128-no-shape": ({}, {"shape_weight": 0}, [{}]),
    "3x64": ({"layers": 3, "width": 64, "gaussians": 16}, {"rate": 3e-3}, [{"encoder_rate": 1e-3}]),
}
# Layers × width × epochs, which sets the cost on a CPU, is the same for each.
GRAPHCCS_VARIANTS = [
    {"layers": 4, "width": 128, "epochs": 80, "learning_rate": 3e-3, "dropout": 0.0},
    {"layers": 8, "width": 64, "epochs": 80, "learning_rate": 3e-3, "dropout": 0.0},
    {"layers": 8, "width": 128, "epochs": 40, "learning_rate": 3e-3, "dropout": 0.0},
    {"layers": 16, "width": 64, "epochs": 40, "learning_rate": 3e-3, "dropout": 0.0},
]


def load_design_folds() -> dict[str, pd.DataFrame]:
    edition = ccsbench.open_edition("core")
    train, validation = edition.fold("cv_0", "train"), edition.fold("cv_0", "validation")
    is_moved = train["group"].isin(train["group"].drop_duplicates().sample(frac=0.3, random_state=0))
    validation = pd.concat([validation, train[is_moved]], ignore_index=True)
    return {"train": train[~is_moved], "validation": validation, "test": validation}


def score_run(dataset: Path, name: str, preset: str | None, settings: dict, changes: dict) -> None:
    """Train unless the run exists, and print its validation MPD."""
    directory = dataset.with_suffix("") / "-".join(
        [name, *(f"{key}={value}" for key, value in changes.items())]
    )
    if not is_model_directory(directory / "design/seed_0"):
        fit_prepared(dataset, directory, preset=preset, settings=settings | changes)
    predictions = pd.read_csv(directory / "design/seed_0/predictions.csv", usecols=["id", "ccs_pred"])
    rows = load_design_folds()["validation"].merge(predictions, on="id").dropna(subset="ccs_pred")
    print(
        f"{directory.name}: {compute_mpd(rows['ccs'].to_numpy(), rows['ccs_pred'].to_numpy()):.3f}",
        flush=True,
    )


def score_grace_variant(dataset: Path, corpus: Path, name: str) -> None:
    encoder_changes, pretraining_changes, fine_tuning_changes = GRACE_VARIANTS[name]
    encoder, checkpoint = ENCODER | encoder_changes, dataset.with_name(f"{name}.safetensors")
    if not checkpoint.exists():
        pretrain_encoder(corpus, checkpoint, settings=encoder | PRETRAINING | pretraining_changes)
    for changes in fine_tuning_changes:
        score_run(dataset, name, "unfrozen", encoder | FINE_TUNING | {"checkpoint": str(checkpoint)}, changes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", choices=["grace", "graphccs"])
    parser.add_argument("--out", type=Path, required=True, help="A directory for encoders and runs.")
    parser.add_argument("--corpus", type=Path, default=Path("corpus.npz"))
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    dataset = options.out / f"{options.model}.npz"
    if not dataset.exists():
        prepare_dataset(options.model, {"design": load_design_folds()}, dataset)
    if options.model == "grace":
        tasks = [delayed(score_grace_variant)(dataset, options.corpus, name) for name in GRACE_VARIANTS]
    else:
        settings = {"head_width": 256}
        tasks = [delayed(score_run)(dataset, "cpu", None, settings, changes) for changes in GRAPHCCS_VARIANTS]
    Parallel(n_jobs=options.workers)(tasks)


if __name__ == "__main__":
    main()
