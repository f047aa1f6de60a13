"""Count the true candidates that `annotate` keeps, and the decoys that it removes, for a left-out study.

    python benchmarks/left_out_study.py runs/left-out

Each study of `full` is removed in turn, with its copies, and the remaining rows are curated again. The
study's values are the features, conflicting ions included. Decoys are the other measured skeletons of the
same formula. The pretrained weights are not retrained, so only the external sets are new to them.
"""

import argparse
import re
from copy import copy
from pathlib import Path

import pandas as pd

import ccsbench
from ccsbench.chem.identifiers import SKELETON_SLICE
from ccsbench.cli.common import print_table
from ccsbench.data.builder.edition_specs import EDITIONS
from ccsbench.data.curation.curation_row import CurationRow, filter_unrejected
from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.curation.records import build_provenance_table
from ccsbench.data.edition.reader import Edition
from ccsbench.data.edition.writer import EditionData, write_edition
from ccsbench.data.library.copies import MAX_REPROCESSING_SHIFT
from ccsbench.data.library.derivation import derive_measurements, iter_unlabelled_ions
from ccsbench.data.sources.catalogue import fetch_raw_files, read_source

EXTERNAL_STUDIES = ("ts1", "food_contact")
MIN_STUDY_SIZE, MAX_STUDY_SIZE = 100, 10_000  # the maximum omits METLIN's screening compounds
FEATURE_COLUMNS = ["mz", "ccs", "adduct", "smiles", "skeleton", "formula", "chemical_class"]
HEADER = ["study", "features", "true kept", "decoys", "decoys removed", "true first"]


def prepare_studies(full: Edition, directory: Path) -> None:
    """Write each study's features, its candidates, and an edition without it."""
    measurements = ccsbench.load(measurements=True, edition=full)
    is_external = measurements["source"].isin(EXTERNAL_STUDIES)
    studies = measurements.groupby(measurements["study"].mask(is_external, measurements["source"]))
    spec = EDITIONS["full"]
    curator = Curator(spec.adducts, infer_lipid_structures=spec.infer_lipid_structures)
    raw_directory = fetch_raw_files(spec.sources)
    raw_rows = [row for source in spec.sources for row in read_source(source, raw_directory)]
    # Only METLIN's isomers of the other studies' compounds can be decoys.
    formulas = measurements.loc[measurements["source"] != "metlin", "formula"].unique()
    needed_ids = set(measurements.loc[measurements["formula"].isin(formulas), "id"])
    metlin_rows = full.provenance().query("source == 'metlin'")
    needed_rows = {row for row, id_ in metlin_rows[["row", "id"]].to_numpy() if id_ in needed_ids}
    rows = filter_unrejected(
        curator.check_rows(row for row in raw_rows if row.source != "metlin" or row.row in needed_rows)
    )
    for study, features in studies:
        if not study or ";" in study or not MIN_STUDY_SIZE <= len(features) <= MAX_STUDY_SIZE:
            continue
        study_directory, study_formulas = (
            directory / re.sub(r"\W+", "_", study)[-40:],
            set(features["formula"]),
        )
        isomer_rows = [row for row in rows if row.structure.formula in study_formulas]
        write_library(remove_study(isomer_rows, study, features), curator, full, study_directory / "edition")
        features[FEATURE_COLUMNS].to_csv(study_directory / "features.csv", index=False)
        molecules = pd.concat([features, measurements[measurements["formula"].isin(study_formulas)]])
        molecules[["smiles"]].drop_duplicates().to_csv(study_directory / "candidates.csv", index=False)


def remove_study(rows: list[CurationRow], study: str, features: pd.DataFrame) -> list[CurationRow]:
    """Return copies of the rows that cannot derive from `study`, whose measurements are `features`."""
    values_by_ion = features.groupby(["skeleton", "adduct"])["ccs"].agg(list).to_dict()

    def may_derive_from_study(row: CurationRow) -> bool:
        raw, values = row.raw, values_by_ion.get((row.structure.skeleton, row.adduct.name), [])
        if study in raw.study.split(";") or (raw.derived and values):
            return True
        max_shift = 1e-4 if raw.study else MAX_REPROCESSING_SHIFT
        return any(abs(raw.ccs / value - 1) < max_shift for value in values)

    return [copy(row) for row in rows if not may_derive_from_study(row)]


def write_library(rows: list[CurationRow], curator: Curator, full: Edition, directory: Path) -> None:
    """Write an edition of `rows` that has no splits."""
    records, provenance = curator.build_records(rows), build_provenance_table(rows)
    metadata = {
        key: full.manifest[key] for key in ("revision", "sources", "settings", "noise", "class_agreement")
    }
    measurements = derive_measurements(provenance, [records], iter_unlabelled_ions(rows), metadata["sources"])
    build_info = {"edition": "left-out", "digest": directory.parent.name, "official": False, "built": ""}
    directory.mkdir(parents=True)
    write_edition(directory, EditionData(records, provenance, measurements, {}, metadata), build_info)


def build_labelled_pairs(annotations: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each feature and each skeleton of its formula, with `is_true` and `is_kept`."""
    pairs = annotations.dropna(subset="rank")
    truth = features.iloc[pairs["feature_row"].astype(int) - 1].set_axis(pairs.index).add_prefix("true_")
    pairs = pairs.join(truth).query("formula == true_formula")
    pairs = pairs.assign(
        skeleton=pairs["inchikey"].str[SKELETON_SLICE], is_other=pairs["smiles"] != pairs["true_smiles"]
    )
    # Of a skeleton's stereoisomers, only the measured one or the first listed counts, whatever its rank.
    pairs = pairs.sort_values(["is_other", "candidate_row"]).drop_duplicates(["feature_row", "skeleton"])
    return pairs.assign(
        is_true=pairs["skeleton"] == pairs["true_skeleton"], is_kept=pairs["status"] != "outside interval"
    )


def summarize_pairs(pairs: pd.DataFrame) -> list[str]:
    """Return the cells of `HEADER` that follow the study's name."""
    true_pairs, decoys = pairs[pairs["is_true"]], pairs[~pairs["is_true"]]
    features = pairs.sort_values("rank").groupby(["study", "feature_row"])["is_true"].agg(["first", "size"])
    return [
        f"{len(true_pairs):,}", f"{true_pairs['is_kept'].mean():.2%}", f"{len(decoys):,}",
        f"{1 - decoys['is_kept'].mean():.2%}", f"{features.loc[features['size'] > 1, 'first'].mean():.1%}",
    ]  # fmt: skip


def print_summary(pairs: pd.DataFrame) -> None:
    is_external, is_lipid = pairs["study"].isin(EXTERNAL_STUDIES), pairs["true_chemical_class"] == "lipid"
    groups = {
        **dict(list(pairs.groupby("study"))),
        "training studies": pairs[~is_external],
        "  lipids": pairs[~is_external & is_lipid],
        "  other compounds": pairs[~is_external & ~is_lipid],
        "external sets": pairs[is_external],
        "all": pairs,
    }
    print_table(HEADER, [[name, *summarize_pairs(group)] for name, group in groups.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path, help="For the editions, which are reused if it exists.")
    directory = parser.parse_args().directory
    if not directory.exists():
        prepare_studies(ccsbench.open_edition("full"), directory)
    tables = []
    for study_directory in sorted(directory.iterdir()):
        features = pd.read_csv(study_directory / "features.csv")
        annotations = ccsbench.annotate(
            features[["mz", "ccs", "adduct"]],
            study_directory / "candidates.csv",
            study_directory / "annotations.parquet",
            edition=study_directory / "edition",
        )
        tables.append(build_labelled_pairs(annotations, features).assign(study=study_directory.name))
    print_summary(pd.concat(tables))


if __name__ == "__main__":
    main()
