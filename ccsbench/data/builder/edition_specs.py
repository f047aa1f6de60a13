"""Specifications of the official editions, which one code path builds."""

from dataclasses import dataclass

from ccsbench.chem.adducts import MAIN_ADDUCTS
from ccsbench.data.splits.adduct_sensitive import AdductSensitiveSplit
from ccsbench.data.splits.molecule_splits import (
    CV_FOLD_COUNT,
    CrossValidationSplit,
    RandomSplit,
    ScaffoldSplit,
    SimilaritySplit,
)
from ccsbench.data.splits.rule import SplitRule
from ccsbench.data.splits.transfer_splits import ClassSplit, InstrumentSplit, RareAdductSplit
from ccsbench.errors import NotFoundError


@dataclass(frozen=True)
class EditionSpec:
    """The sources, curation options and splits that define an edition."""

    sources: tuple[str, ...]
    external_sets: tuple[str, ...]
    splits: tuple[SplitRule, ...]  # `external` is added when there are external sets
    adducts: tuple[str, ...] | None = MAIN_ADDUCTS  # None is every adduct
    as_in_paper: bool = False
    revision: int = 1  # incremented whenever the edition's digest changes
    infer_lipid_structures: bool = False
    restricted_sources: tuple[str, ...] = ()  # these may not introduce a group of an external set


_CORE_SOURCES = ("ccsbase", "allccs", "compendium", "metlin_lipids", "graphccs", "sigmaccs")
_LEAK_FREE_SPLITS = (RandomSplit(), ScaffoldSplit(), AdductSensitiveSplit(), SimilaritySplit())
_PAPER_SPLITS = (
    RandomSplit("80/10/10 by record.", unit="id"),
    ScaffoldSplit(
        "80/10/10 by Bemis-Murcko scaffold; acyclic records are placed one by one.",
        unit="id",
        rings_only=False,
    ),
    AdductSensitiveSplit(
        "70/15/15 by molecule; those whose CCS changes most between adducts are held out first.",
        by_molecule=True,
        min_fold_fraction=0.15,
    ),
)
_CORE_SIMILARITY = SimilaritySplit(
    "Held-out molecules are at most 0.6 in count-Tanimoto to those in other folds, but for seven pairs: "
    "the folds were frozen while those were drawn as unlike tautomers."
)
# The sample's lipids have too few ring systems to fill a fold.
_SAMPLE_SCAFFOLD = ScaffoldSplit(
    "80/10/10 by Bemis-Murcko scaffold; acyclic groups are placed singly.", rings_only=False
)

EDITIONS = {
    "core": EditionSpec(
        _CORE_SOURCES,
        ("ts1", "ts2", "gpcl", "metlin", "food_contact", "ccsbase2"),
        (*_LEAK_FREE_SPLITS[:3], _CORE_SIMILARITY, *map(CrossValidationSplit, range(CV_FOLD_COUNT))),
        revision=2,
    ),
    "paper": EditionSpec(
        ("graphccs", "sigmaccs"), ("ts1", "ts2", "gpcl", "metlin"), _PAPER_SPLITS, as_in_paper=True
    ),
    "full": EditionSpec(
        (*_CORE_SOURCES, "metlin", "c3sdb_lipids", "ccsbase2"),
        ("ts1", "ts2", "gpcl", "food_contact"),
        (*_LEAK_FREE_SPLITS, ClassSplit(), InstrumentSplit(), RareAdductSplit()),
        adducts=None,
        revision=2,
        infer_lipid_structures=True,
        restricted_sources=("ccsbase2",),
    ),
    "sample": EditionSpec(
        ("lipydomics",), ("gpcl",), (RandomSplit(), _SAMPLE_SCAFFOLD, AdductSensitiveSplit())
    ),
}
STANDALONE_EDITION_SPEC = EditionSpec((), (), _LEAK_FREE_SPLITS, adducts=None)
SPLIT_RULE_CLASSES = {rule.name: type(rule) for spec in EDITIONS.values() for rule in spec.splits}


def get_edition_spec(name: str) -> EditionSpec:
    """Return the specification of an official edition, or raise `NotFoundError`."""
    if name not in EDITIONS:
        raise NotFoundError(f"There is no edition {name!r} to build; choose from {', '.join(EDITIONS)}.")
    return EDITIONS[name]
