"""Reading of MSP, MGF and mzTab files as records with named fields, without their peaks."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from ccsbench.chem.polarity import parse_polarity_sign
from ccsbench.errors import InputError
from ccsbench.io import column_aliases
from ccsbench.io.delimited import iter_text_lines
from ccsbench.io.quantities import get_header_key, parse_quantity_header
from ccsbench.io.records import NumberedRecords, Record
from ccsbench.io.table import MISSING_VALUES, normalize_header

_MZ_FIELD = "precursor m/z"
_MSP_FIELD = re.compile(r"(?:MS:[0-9]{7}\|)?((?=[^:=]*[A-Za-z])[^#:=\t][^:=\t]{0,80}?)\s*[:=]\s*(.*)")
_MZVAULT_POLARITY = re.compile(r"(?i)(?:MS:[0-9]{7}\|)?(positive|negative) scan")
_NIST_ADDUCT_PREFIX = "$:03"  # of a synonym
_PEAK = re.compile(r"[0-9.]+[\s:,;]")
_QUOTED_FIELD = re.compile(r'"(?:computed )?([^"=]{1,40})=([^"]+)"')  # in MoNA's comments
_NUMERIC_FIELD = re.compile(r"(?<![\w/])([\w/]{2,40})=([0-9]+\.?[0-9]*)(?=$|[\s|;]|,\D)")
_MGF_BEGIN, _MGF_END = "BEGIN IONS", "END IONS"


def _create_keys(*aliases: str) -> frozenset[str]:
    return frozenset(map(normalize_header, aliases))


_NAME_KEYS = _create_keys("name", "compound name")
_PEAK_COUNT_KEYS = _create_keys("num peaks", "number of peaks")
_REPEATABLE_KEYS = _create_keys("synon", "synonym", "synonyms", "comment", "comments", "notes", "mstype")
_COMMENT_KEYS = _create_keys("comment", "comments", "title")
_MZ_KEYS = _create_keys("pepmass", _MZ_FIELD)
_ADDUCT_KEYS = _create_keys(*column_aliases.ADDUCT, "ion")
_POLARITY_KEYS = _create_keys(*column_aliases.POLARITY)
_EMBEDDED_KEYS = _create_keys("smiles", "inchi", "inchikey", "cas", "precursor type", "ionization mode")


def iter_msp_records(path: Path) -> NumberedRecords:
    """Yield each spectrum's number and fields."""
    return enumerate(map(_standardize_spectrum, _iter_msp_spectra(path)), 1)


def _iter_msp_spectra(path: Path) -> Iterator[list[tuple[str, str]]]:
    """Yield the names and values of each spectrum's fields.

    Programs differ in the order of the fields and in their use of blank lines, so a spectrum ends where a
    field repeats: its name anywhere, or another field after its peaks or after a blank line.
    """
    fields: list[tuple[str, str]] = []
    index_by_key: dict[str, int] = {}
    block_start = 0  # the index of the first field after the last blank line
    for line in map(str.strip, iter_text_lines(path)):
        if not line:
            block_start = len(fields)
        if not (field := _parse_msp_field(line)):
            continue
        key = get_header_key(field[0])
        if key in index_by_key and key not in _REPEATABLE_KEYS:
            is_after_peaks = key not in _PEAK_COUNT_KEYS and not _PEAK_COUNT_KEYS.isdisjoint(index_by_key)
            is_after_blank = index_by_key[key] < block_start
            if is_after_blank or is_after_peaks or key in _NAME_KEYS:
                end = block_start if is_after_blank else len(fields)
                yield fields[:end]
                fields, block_start = fields[end:], 0
                index_by_key = {get_header_key(name): index for index, (name, _) in enumerate(fields)}
        index_by_key[key] = len(fields)
        fields.append(field)
    if fields:
        yield fields


def _parse_msp_field(line: str) -> tuple[str, str] | None:
    """Return the name and value in `line`, or None if it is blank, a peak or a comment."""
    if _PEAK.match(line):
        return None
    if polarity := _MZVAULT_POLARITY.fullmatch(line):
        return "polarity", polarity[1]
    if not (field := _MSP_FIELD.fullmatch(line)):
        words = line.split(maxsplit=1)
        return (words[0], words[1]) if len(words) == 2 and parse_quantity_header(words[0]) else None
    if field[2].startswith(_NIST_ADDUCT_PREFIX):
        return "precursor type", field[2].removeprefix(_NIST_ADDUCT_PREFIX).strip()
    return field[1], field[2]


def iter_mgf_records(path: Path) -> NumberedRecords:
    """Yield each spectrum's number and parameters. The file's header supplies those that it lacks."""
    from pyteomics import mgf
    from pyteomics.auxiliary import PyteomicsError

    class TextMGF(mgf.MGF):
        """A reader that leaves these values as text: as a number, an unsigned charge would gain a sign."""

        parse_precursor_charge = parse_rtinseconds = staticmethod(lambda text, *_: text)

    spellings: dict[str, str] = {}  # pyteomics converts the names to lower case
    number = 0
    try:
        header = mgf.read_header(_iter_mgf_lines(path, spellings))
        lines = _iter_mgf_lines(path, spellings)
        for spectrum in TextMGF(lines, use_header=False, convert_arrays=0, read_charges=False):
            parameters = header | spectrum["params"]
            if "pepmass" in spectrum["params"]:
                parameters["pepmass"] = parameters["pepmass"][0] or ""
            fields = [(spellings.get(name, name), str(value)) for name, value in parameters.items()]
            yield (number := number + 1), _standardize_spectrum(fields)
    except InputError:
        raise
    except (PyteomicsError, ValueError) as error:
        raise InputError(
            f"{path}, spectrum {number + 1}: its PEPMASS or CHARGE is not valid: "
            f"{getattr(error, 'message', error)}."
        ) from None


def _iter_mgf_lines(path: Path, spellings: dict[str, str]) -> Iterator[str]:
    """Yield the delimiters and parameters for pyteomics, and add each parameter's name to `spellings`.

    Raises:
        InputError: A delimiter is missing. pyteomics would drop that spectrum, or not name its line.
    """
    expected_delimiter, delimiter_line_number = _MGF_BEGIN, 0
    for line_number, line in enumerate(map(str.strip, iter_text_lines(path)), 1):
        if "=" in line and not _PEAK.match(line):
            name, _, value = map(str.strip, line.partition("="))
            spellings.setdefault(name.lower(), name)
            if name.lower() == "pepmass":
                value = "" if value.lower() in MISSING_VALUES else value.replace(",", ".")
            yield f"{name}={value}"
        elif (delimiter := line.upper()) in (_MGF_BEGIN, _MGF_END):
            if delimiter != expected_delimiter:
                raise InputError(f"{path}, line {line_number}: expected {expected_delimiter}, got {line}.")
            expected_delimiter = _MGF_END if delimiter == _MGF_BEGIN else _MGF_BEGIN
            delimiter_line_number = line_number
            yield delimiter
    if expected_delimiter == _MGF_END:
        raise InputError(f"{path}, line {delimiter_line_number}: the spectrum has no {_MGF_END}.")


def _standardize_spectrum(fields: list[tuple[str, str]]) -> Record:
    """Return a spectrum's fields and those in its comments, corrected for the quirks of their programs."""
    field_by_key: dict[str, tuple[str, str]] = {}
    for name, value in fields:
        key = get_header_key(name)
        if key in _PEAK_COUNT_KEYS:
            continue
        name, value = _MZ_FIELD if key in _MZ_KEYS else name, _standardize_value(key, value)
        if key in field_by_key and (earlier_value := field_by_key[key][1]) not in ("", value):
            value = f"{earlier_value}; {value}" if value else earlier_value
        field_by_key[key] = name, value
    for key in sorted(_COMMENT_KEYS & field_by_key.keys()):
        for name, value in _iter_embedded_fields(field_by_key[key][1]):
            if field_by_key.get(embedded_key := get_header_key(name), ("", ""))[1].lower() in MISSING_VALUES:
                field_by_key[embedded_key] = name, value
    name, charge = field_by_key.get("charge", ("", ""))
    if "+" in charge and _is_anion(field_by_key):  # MS-DIAL 4 writes 1+ for every anion
        field_by_key["charge"] = name, "" if charge.strip("+") == "1" else charge.replace("+", "")
    return dict(field_by_key.values())


def _standardize_value(key: str, value: str) -> str:
    if value.count('"') == 2 and value[0] == value[-1] == '"' and key not in _COMMENT_KEYS:
        value = value[1:-1].strip()  # GNPS quotes its InChIs
    if key == "inchi" and value.startswith(("1S/", "1/")):
        return f"InChI={value}"
    if key == "cas":
        return value.partition(";")[0]  # NIST continues the line with its own number
    if key == "pepmass":
        return value.split()[0] if value else ""
    if key == "ionmobility" and re.fullmatch(r"[0-9.]+\s+[0-9.]+", value):
        return value.split()[1]  # Bruker writes the m/z first
    return value


def _iter_embedded_fields(comment: str) -> Iterator[tuple[str, str]]:
    """Yield the structures, ions and quantities that a comment or title holds as `name=value`."""
    if "=" not in comment:
        return
    for name, value in _QUOTED_FIELD.findall(comment) or _NUMERIC_FIELD.findall(comment):
        if normalize_header(name) in _EMBEDDED_KEYS or parse_quantity_header(name):
            yield name, value


def _is_anion(field_by_key: dict[str, tuple[str, str]]) -> bool:
    return any(
        (key in _ADDUCT_KEYS and value.endswith("-"))
        or (key in _POLARITY_KEYS and parse_polarity_sign(value) < 0)
        for key, (_, value) in field_by_key.items()
    )


def iter_mztab_records(path: Path) -> NumberedRecords:
    """Yield each feature's number and fields, with those of the small molecule that it belongs to.

    A file without a feature section, such as one of mzTab 1.0, gives its small molecules instead.
    """
    from pyteomics.mztab import MzTab

    sections = ("SMH\t", "SML\t", "SFH\t", "SMF\t")
    lines = (line for line in iter_text_lines(path) if line.startswith(sections))
    # The metadata is not needed, and pyteomics raises an error for an entry that has no value.
    document = MzTab(chain(["MTD\tmzTab-version\t2.0.0-M"], lines), table_format="raw")
    molecules, features = (_convert_mztab_rows(document[section], path) for section in ("SML", "SMF"))
    molecule_by_feature_id: dict[str, Record] = {}
    for molecule in molecules:
        feature_ids = molecule.get("SMF_ID_REFS", "").split("|")
        # A molecule's optional columns, such as its CCS, describe an ion only if it has one feature.
        fields = {
            name: value
            for name, value in molecule.items()
            if name in ("chemical_name", "chemical_formula", "smiles", "inchi")
            or (name.startswith("opt_") and len(feature_ids) == 1)
        }
        molecule_by_feature_id |= dict.fromkeys(map(str.strip, feature_ids), fields)
    for number, feature in enumerate(features or molecules, 1):
        molecule = molecule_by_feature_id.get(feature.get("SMF_ID", "null"), {})
        yield number, molecule | {name: value or molecule.get(name, "") for name, value in feature.items()}


def _convert_mztab_rows(section: Any, path: Path) -> list[Record]:
    """Return the rows of a pyteomics table as text, without their abundances."""
    if section.rows and not section.header:
        raise InputError(f"{path} has no header line for its {section.name} section.")
    # mzTab 1.0 defines this column in seconds.
    names = [
        "retention_time_in_seconds" if name == "retention_time" else name for name in section.header or ()
    ]
    return [
        {
            name: "|".join(map(str, value))
            if isinstance(value, list)
            else ""
            if value is None
            else str(value)
            for name, value in zip(names, row, strict=False)
            if "abundance_" not in name
        }
        for row in section.rows
    ]
