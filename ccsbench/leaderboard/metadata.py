"""The schema of `entry.json`. The field names are the keys of the stored file."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ccsbench.errors import SubmissionError
from ccsbench.training.run_directory import RunSignature

FORMAT_VERSION = 3
MAX_SEEDS = 20
TRACKS = {
    "training_fold": "Trained on the split's training fold only",
    "outside_data": "Trained with outside CCS labels",
}


def _create_pattern_validator(pattern: str, requirement: str) -> AfterValidator:
    def validate(text: str) -> str:
        if not (re.fullmatch(pattern, text) and text.isprintable()):
            raise ValueError(f"{text[:60]!r} {requirement}")
        return text

    return AfterValidator(validate)


EntryName = Annotated[
    str,
    _create_pattern_validator(
        r"[A-Za-z0-9][A-Za-z0-9 _.,()+-]{0,79}",
        "must begin with a letter or digit, and have at most 80 letters, digits, spaces and _ . , ( ) + -",
    ),
]
WebUrl = Annotated[
    str,
    _create_pattern_validator(r"""https?://[^\s<>"'`]{3,500}""", "must be a web address, beginning https://"),
]
TextLine = Annotated[
    str, _create_pattern_validator(r"\S.{0,999}", "must be one line of 1 to 1,000 characters")
]
LowercaseName = Annotated[
    str, _create_pattern_validator(r"[a-z0-9_]{1,40}", "must be lower-case letters, digits and _")
]
Digest = Annotated[str, _create_pattern_validator(r"[0-9a-f]{8,64}", "must be a hexadecimal digest")]
Timestamp = Annotated[
    str, _create_pattern_validator(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "must be like 2027-01-31T12:00:00Z")
]
Revision = Annotated[int, Field(ge=1, le=1000)]


class EntryRun(BaseModel):
    """The metadata of an entry's predictions for one test set."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    edition: LowercaseName
    revision: Revision = 1
    digest: Digest  # of the edition
    split: LowercaseName
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1, max_length=MAX_SEEDS)]
    sha256: Digest  # of the predictions
    parameters: Annotated[int, Field(ge=0, le=10**15)] | None = None
    hardware: TextLine | None = None
    training_seconds: Annotated[float, Field(ge=0)] | None = None  # for one seed
    model: TextLine | None = None  # the registered model's name
    settings: TextLine | None = None
    trained_on_revision: Revision | None = None  # set if migrated from an earlier revision
    filled_with: EntryName | None = None  # the entry that supplied the missing predictions
    filled_rows: Annotated[int, Field(ge=0)] = 0
    superseded: bool = False  # the entry has this test set on a later revision too
    submitted_at: Timestamp | None = None  # of two runs with the same predictions, the later is the copy

    @property
    def signature(self) -> RunSignature:
        return RunSignature(self.model, self.settings or ("" if self.model else None))

    @property
    def relative_path(self) -> str:
        """The path of the prediction file in the entry's directory."""
        return f"{self.edition}{f'-r{self.revision}' if self.superseded else ''}/{self.split}.csv"

    @property
    def test_set_key(self) -> tuple[str, int, str]:
        return self.edition, self.revision, self.split


class EntryMetadata(BaseModel):
    """The contents of `entry.json`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[3] = 3
    name: EntryName
    description: TextLine | None = None
    authors: Annotated[list[TextLine], Field(max_length=50)] = []
    code: WebUrl | None = None
    command: TextLine | None = None  # reproduces the predictions; it is shown, and never run
    paper: WebUrl | None = None
    licence: TextLine | None = None
    pretraining: TextLine | None = None  # on data without CCS labels
    outside_data: TextLine | None = None  # CCS labels from outside the training fold
    disclosure: TextLine | None = None  # any other way in which test records influenced the model
    runs: list[EntryRun] = []

    @property
    def slug(self) -> str:
        """The name of the entry's directory."""
        return create_slug(self.name)

    @property
    def track(self) -> str:
        return "outside_data" if self.outside_data else "training_fold"

    @model_validator(mode="after")
    def _reject_duplicates(self) -> "EntryMetadata":
        paths, keys = {run.relative_path for run in self.runs}, {run.test_set_key for run in self.runs}
        if min(len(paths), len(keys)) < len(self.runs):
            raise ValueError("a split is listed twice")
        if any(len(set(run.seeds)) < len(run.seeds) for run in self.runs):
            raise ValueError("a seed is listed twice")
        return self


def create_slug(name: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")


def migrate_metadata(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return `fields` in the current format version. Earlier ones lack only fields that have defaults."""
    return {**fields, "format_version": FORMAT_VERSION} if fields.get("format_version") in (1, 2) else fields


def validate_metadata(fields: Mapping[str, Any], source_name: str) -> EntryMetadata:
    """Return the parsed metadata, or raise `SubmissionError` for the first invalid field."""
    try:
        return EntryMetadata.model_validate(fields)
    except ValidationError as error:
        first_error = error.errors(include_input=False)[0]
        field_path = ".".join(map(str, first_error["loc"]))[:80] or "its contents"
        message = first_error["msg"].removeprefix("Value error, ")
        raise SubmissionError(f"{source_name}, {field_path}: {message}.") from None
