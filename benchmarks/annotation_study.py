"""Count the true candidates that `annotate` retains and the decoys that it removes, against a fixed window.

    python benchmarks/annotation_study.py msdial_features.csv --model runs/annotation

Unless --model exists, it is trained like the pretrained model, but without the export's lipids and their
groups. Training also excludes ts1 and food_contact. Requires `full`.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd

import ccsbench
from ccsbench.chem.structures import Structure, try_standardize_structure
from ccsbench.cli.common import print_table
from ccsbench.data.edition.reader import Edition
from ccsbench.models import is_model_directory
from ccsbench_baselines.fast.pretrained import build_pretrained_weights

EXPORT_MZ_TOLERANCE = 0.02  # the export's negative ions have an m/z bias of about -0.011
# Classes, then their carbons and double bonds.
DECOY_LIPIDS = [
    (["FA {}", "MG {}", "NAE {}", "CAR {}", "CE {}"], range(10, 29), range(7)),
    (["LPA {}", "LPC {}", "LPE {}", "LPG {}", "LPI {}", "LPS {}", "LPC O-{}", "LPE O-{}"],
     range(12, 27), range(7)),
    (["PA {}", "PC {}", "PE {}", "PG {}", "PI {}", "PS {}", "PC O-{}", "PE O-{}"], range(28, 47), range(11)),
    (["DG {}", "MGDG {}", "DGDG {}", "DGTS {}"], range(28, 47), range(11)),
    (["Cer {};O2", "Cer {};O3", "SM {};O2", "HexCer {};O2", "LacCer {};O2"], range(30, 47), range(4)),
    (["TG {}", "TG O-{}"], range(36, 67), range(15)),
]  # fmt: skip
HEADER = [
    "features", "true", "decoys", "true kept", "decoys removed", "fixed window", "it removes", "true first",
    "by chance",
]  # fmt: skip


def annotate_with_labels(features: pd.DataFrame, candidates: pd.DataFrame, **options: object) -> pd.DataFrame:
    """Pair each feature with each skeleton that matches its m/z, adding the feature's columns as `true_…`."""
    pairs = ccsbench.annotate(features[["mz", "ccs", "adduct"]], candidates, **options).dropna(subset="rank")
    truth = features.iloc[pairs["feature_row"].astype(int) - 1].set_axis(pairs.index)
    pairs = pairs.join(truth.add_prefix("true_")).assign(skeleton=pairs["inchikey"].str[:14])
    pairs = pairs.assign(is_true=pairs["skeleton"] == pairs["true_skeleton"])
    # Of a skeleton's stereoisomers, retain only the measured one or the first listed, whatever its rank.
    pairs = pairs.assign(is_other=pairs["smiles"] != pairs["true_smiles"]).sort_values(
        ["is_other", "candidate_row"]
    )
    return pairs.drop_duplicates(["feature_row", "skeleton"])


def annotate_lipids(export: pd.DataFrame, model: Path) -> pd.DataFrame:
    """Take the export's annotations as the truth. Decoys are isobaric lipids of other classes."""
    names = [
        pattern.format(f"{carbons}:{double_bonds}")
        for patterns, sizes, unsaturations in DECOY_LIPIDS
        for pattern, carbons, double_bonds in product(patterns, sizes, unsaturations)
    ]
    candidates = pd.concat([export[["name", "smiles"]], pd.DataFrame({"name": names, "smiles": names})])
    pairs = annotate_with_labels(
        export, candidates, model=model, mz_tolerance=EXPORT_MZ_TOLERANCE, measured=False
    )
    return pairs[
        pairs["is_true"] | (pairs["name"].str.split().str[0] != pairs["true_name"].str.split().str[0])
    ]


def annotate_exact_isomers(features: pd.DataFrame, full: Edition, **options: object) -> pd.DataFrame:
    """Annotate with, as decoys, the molecules of `full` and its external sets that have the same formula."""
    molecules = pd.concat([features, full.records(), full.fold("external", "test")]).drop_duplicates("smiles")
    pairs = annotate_with_labels(
        features, molecules.loc[molecules["formula"].isin(features["formula"]), ["smiles"]], **options
    )
    return pairs[pairs["formula"] == pairs["true_formula"]]


def select_remeasured_ions(full: Edition) -> pd.DataFrame:
    """Return the external sets' values for ions that another laboratory measured in `full`."""
    rows = full.provenance().query("reason == 'seen_in_edition'")[["id", "ccs"]]
    rows = rows.merge(full.records(), on="id", suffixes=("", "_label"))
    return rows[(rows["ccs"] - rows["ccs_label"]).abs() > 0.051]  # an equal value is a copy


def summarize_pairs(pairs: pd.DataFrame) -> list[str]:
    """Return the cells of `HEADER`. The fixed window is set post hoc, to retain as many true candidates."""
    is_true, absolute_error, is_retained = (
        pairs["is_true"],
        pairs["ccs_error_percent"].abs(),
        pairs["status"] != "outside interval",
    )
    window = absolute_error[is_true].quantile(is_retained[is_true].mean())
    features = pairs.sort_values("rank").groupby("feature_row")["is_true"].agg(["first", "any", "size"])
    ambiguous = features[features["any"] & (features["size"] > 1)]
    fractions = [
        is_retained[is_true].mean(),
        1 - is_retained[~is_true].mean(),
        window / 100,
        (absolute_error[~is_true] > window).mean(),
    ]
    fractions += [ambiguous["first"].mean(), (1 / ambiguous["size"]).mean()]
    return [f"{is_true.sum():,}", f"{(~is_true).sum():,}", *(f"{fraction:.1%}" for fraction in fractions)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("export", type=Path, help="data/filtering.csv of tingxiecsu/GraphCCS.")
    parser.add_argument("--model", type=Path, required=True)
    arguments = parser.parse_args()
    columns = {"Metabolite name": "name", "Average Mz": "mz", "Average CCS": "ccs", "Adduct type": "adduct"}
    export = pd.read_csv(arguments.export).dropna(subset="SMILES").rename(columns=columns)
    structures = export["SMILES"].map(
        {text: try_standardize_structure(text) for text in export["SMILES"].unique()}
    )
    structures = structures[[isinstance(structure, Structure) for structure in structures]]
    export = export.loc[structures.index].assign(
        smiles=[structure.smiles for structure in structures],
        skeleton=[structure.skeleton for structure in structures],
    )
    if not is_model_directory(arguments.model):
        build_pretrained_weights(arguments.model, excluded_smiles=export["smiles"].unique())

    full = ccsbench.open_edition("full")
    studies = {"lipids": annotate_lipids(export, arguments.model)}
    for name in ("ts1", "food_contact"):
        small_molecules = full.fold(name, "test").query("chemical_class != 'lipid'")
        studies[name] = annotate_exact_isomers(small_molecules, full, model=arguments.model, measured=False)
    studies["measured before"] = annotate_exact_isomers(
        select_remeasured_ions(full), full, model=arguments.model, edition=full
    )
    print_table(HEADER, [[name, *summarize_pairs(pairs)] for name, pairs in studies.items()])


if __name__ == "__main__":
    main()
