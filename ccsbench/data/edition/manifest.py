"""The types of an edition's manifest.json. Every field name is a stored key."""

from typing import NotRequired, TypedDict


class EditionIdentity(TypedDict):
    """The fields that identify an edition in the files that derive from it."""

    edition: str
    revision: int
    digest: str


class SourceEntry(TypedDict):
    """The citation and terms of one source."""

    title: str
    citation: str
    terms: str
    files: NotRequired[list[str]]  # patterns over the raw files; absent for a user table


class EditionSettings(TypedDict, total=False):
    """The options of a build: the first four for an official edition, the last two for a custom one."""

    adducts: list[str] | None  # None is every adduct
    as_in_paper: bool
    external_sets: list[str]
    raw_files: dict[str, str]  # SHA-256 by file name
    rules: str | None  # the official edition whose split rules apply; None for a standalone edition
    base: EditionIdentity | None


class DifferenceSummary(TypedDict):
    """Statistics of the absolute differences, in percent, between pairs of studies of one ion."""

    ions: int
    pairs: int
    mean: float
    median: float
    p95: float


class PlatformDifferences(DifferenceSummary):
    """The differences between the studies on two platforms."""

    first: str
    second: str
    offset: float | None  # the median of `second` minus `first`; None if they are the same platform


class NoiseEstimate(TypedDict):
    """The agreement between independent studies. With too few pairs, `floor` and `overall` are None."""

    floor: float | None  # the MPD of a perfect model
    overall: DifferenceSummary | None
    platforms: list[PlatformDifferences]


class ClassAgreement(TypedDict):
    """The fraction of rows whose `chemical_class` equals CCSbase's `type`, overall and for each type."""

    rows: int
    share: float
    by_type: dict[str, float]


class SplitEntry(TypedDict):
    """The description of one split. The stored entry also has the fields of `SplitRule.compute_details`."""

    summary: str
    trains_on: str  # the split whose training and validation folds it uses
    reports: list[str]  # the splits that are scored separately when it is requested
    sizes: dict[str, int]  # row count by fold, and `withheld`
    files: dict[str, str]  # path by fold


class BuildInfo(TypedDict):
    """The fields that describe one build of an edition."""

    edition: str
    digest: str
    official: bool
    differences: list[str]  # why it is not official
    built: str  # ISO 8601 date
    libraries: dict[str, str]  # version by distribution name
    digests: dict[str, str]  # of the ids, the labels and each split


class EditionMetadata(TypedDict):
    """The fields that curation determines."""

    revision: NotRequired[int]  # absent in the first release, where it is 1
    sources: dict[str, SourceEntry]
    settings: EditionSettings
    noise: NoiseEstimate
    class_agreement: ClassAgreement | None


class Manifest(BuildInfo, EditionMetadata):
    """The content of manifest.json."""

    format: str
    format_version: int
    records: int
    records_file: str  # a copy of records.parquet with a content-addressed name
    measurements_file: NotRequired[str]  # absent in earlier releases, whose measurements are derived on use
    splits: dict[str, SplitEntry]
    checksums: dict[str, str]  # SHA-256 by path
