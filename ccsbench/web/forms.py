"""Parse submitted fields and uploads, and word messages for the page. No field is ever read as a path."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ccsbench.errors import CCSBenchError, InputError, InvalidArgumentError
from ccsbench.utils.progress import use_message_formatter

MAX_UPLOAD_BYTES = 20_000_000
# Archives are excluded, since they could expand to far more than `MAX_UPLOAD_BYTES`.
UPLOAD_SUFFIXES = (
    ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".smi", ".sdf", ".mol", ".msp", ".mgf", ".mztab",
    ".jsonl", ".ndjson",
)  # fmt: skip
# A field has the name of the keyword that it is passed as.
FIELD_LABELS = {
    "adduct": "Adduct",
    "adducts": "Adducts",
    "ccs": "CCS",
    "ccs_tolerance": "CCS tolerance",
    "chemical_class": "Class",
    "column": "Structure column",
    "mz": "m/z",
    "mz_tolerance": "Absolute m/z tolerance",
    "platform": "Platform",
    "polarity": "Polarity",
    "ppm": "m/z tolerance",
    "rt_tolerance": "RT tolerance",
    "source": "Source",
    "substructure": "Substructure",
}
# The numeric fields. A value may end in its unit.
FIELD_UNITS = {
    "ccs": "Å²",
    "ccs_tolerance": "%",
    "mz": "",
    "mz_tolerance": "Da",
    "ppm": "ppm",
    "rt_tolerance": "min",
}

# A space separates adducts only before the start of one, so that `[M + H]+` stays whole.
_ADDUCT_SEPARATOR = re.compile(r"[,;]|(?<![\[\s])\s+(?=\[|[0-9]*M(?![a-z]))")
_KEYWORD_PATTERN = re.compile(r"(?P<verb>\b[Pp]ass (?:it as )?)?`(?P<keyword>[a-z_]+)=(?P<value>[^`]*)`")
_PUBCHEM_ADVICE = re.compile(r",? or (add --pubchem|pass `pubchem=True`)")


@dataclass(frozen=True)
class Upload:
    """An uploaded file of a supported type."""

    filename: str
    content: bytes

    def __post_init__(self) -> None:
        if self.suffix not in UPLOAD_SUFFIXES:
            raise InputError(
                f"{self.filename[:80]} has an unsupported file type; expected one of "
                f"{', '.join(UPLOAD_SUFFIXES)}."
            )

    @property
    def suffix(self) -> str:
        return Path(self.filename).suffix.lower()


@dataclass(frozen=True)
class FormData:
    """The fields of one submission, and the uploads that replace some of them."""

    fields: dict[str, str]
    uploads: dict[str, Upload]

    def count_bytes(self) -> int:
        upload_bytes = sum(len(upload.content) for upload in self.uploads.values())
        return upload_bytes + sum(map(len, self.fields.values()))

    def get_text(self, name: str) -> str | None:
        """Return the stripped value of a field, or None if it is empty."""
        return self.fields.get(name, "").strip() or None

    def parse_options(self, *names: str) -> dict[str, object]:
        """Return the keyword arguments for those of the fields `names` that are not empty."""
        return {name: _parse_field(name, text) for name in names if (text := self.get_text(name))}

    def save_table(self, name: str, directory: Path) -> Path | None:
        """Save the upload, or else the pasted text, under a server-generated name, and return the path."""
        if name not in self.uploads and not self.get_text(name):
            return None
        upload = self.uploads.get(name) or Upload("pasted.txt", self.fields[name].encode())
        path = directory / f"{name}{upload.suffix}"
        path.write_bytes(upload.content)
        return path

    @contextmanager
    def open_directory(self) -> Iterator[Path]:
        """Yield a temporary directory, and reword the block's errors and log messages for the page."""
        with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            format_message = partial(self._format_message, directory=directory)
            try:
                with use_message_formatter(format_message):
                    yield Path(directory)
            except (CCSBenchError, OSError) as error:
                raise CCSBenchError(format_message(str(error))) from None

    def _format_message(self, message: str, directory: str) -> str:
        """Return `message` with field labels for its keywords, and filenames for its temporary paths."""

        def get_filename(match: re.Match[str]) -> str:
            name = match["name"]
            if name in self.uploads:
                return self.uploads[name].filename
            return f"the pasted table of {name}" if name in self.fields else name + match["suffix"]

        message = _KEYWORD_PATTERN.sub(_format_keyword, remove_pubchem_advice(message))
        path_pattern = re.escape(directory) + r"[/\\](?:\w+[/\\])?(?P<name>[\w-]+)(?P<suffix>\.\w+)"
        return re.sub(path_pattern, get_filename, message)


def remove_pubchem_advice(message: str) -> str:
    """Return `message` without the advice to query PubChem, since the page makes no outside request."""
    return _PUBCHEM_ADVICE.sub("", message)


def _parse_field(name: str, text: str) -> object:
    if name == "adducts":
        return list(dict.fromkeys(filter(None, map(str.strip, _ADDUCT_SEPARATOR.split(text)))))
    if name not in FIELD_UNITS:
        return text
    unit = FIELD_UNITS[name]
    try:
        return float(text.lower().removeprefix("±").removesuffix(unit.lower()).replace(",", "."))
    except ValueError:
        expected = f"a number in {unit}" if unit else "a number"
        raise InvalidArgumentError(f"“{FIELD_LABELS[name]}” must be {expected}, not {text[:40]!r}.") from None


def _format_keyword(match: re.Match[str]) -> str:
    """Return the page's wording of a keyword argument, such as `polarity=positive`."""
    if match["keyword"] not in FIELD_LABELS:
        return match[0]
    label, verb = f"“{FIELD_LABELS[match['keyword']]}”", match["verb"]
    if verb:
        label = ("Set " if verb[0].isupper() else "set ") + label
    is_placeholder = match["value"].isalpha() and match["value"].isupper()
    return label if is_placeholder else f"{label} {'to' if verb else '='} {match['value']}"
