"""CCSbase, with each row's study and platform from the files that it was compiled from."""

import re
from collections import defaultdict
from pathlib import Path

from ccsbench.chem.lipids.parser import has_known_lipid_class
from ccsbench.data.sources.rows import RawRow, create_raw_rows, normalize_platform
from ccsbench.io import Table, read_table
from ccsbench.utils.files import read_json

StudyAndPlatform = tuple[str, str]

# A study is named by its DOI, as in AllCCS, so that one study is never counted as two independent ones.
# Five files give no DOI, and AllCCS has none of their studies. They are named by the article's URL.
_DOI_PATTERNS = {
    r"(10\.\d{4}/.+)": "",
    r"pubs\.rsc\.org/.*/(\w+)": "10.1039/",
    r"nature\.com/.*/(.+)": "10.1038/",
}
_DOI_BY_SOURCE_TAG = {"teja0918": "10.1016/j.aca.2018.09.065"}


def read_ccsbase(directory: Path) -> list[RawRow]:
    """Return CCSbase's rows, with the study and platform of each that can be traced."""
    table = read_table(directory / "ccsbase.csv", ["smiles", "adduct", "ccs"])
    rows = _parse_rows(table, "ccsbase")
    exported_by_id = dict(
        zip(_read_export_table(directory).get_text_column("id"), read_export(directory), strict=True)
    )
    studies_by_value = _index_studies_by_name_and_value(directory)
    for row, identifier in zip(rows, table.get_text_column("id"), strict=True):
        matches = studies_by_value.get((row.name, round(row.ccs, 2)), ())
        if exported_row := exported_by_id.get(identifier):
            row.study, row.platform = exported_row.study, exported_row.platform
        elif len(matches) == 1:
            [(row.study, row.platform)] = matches
    return rows


def read_omitted_lipids(directory: Path) -> list[RawRow]:
    """Return the lipids of CCSbase's studies that its table omits. They have a name and no structure."""
    table = read_table(directory / "ccsbase.csv", ["smiles", "adduct", "ccs"])
    ccsbase_keys = set(
        zip(
            table.get_text_column("name"),
            table.parse_numeric_column(table.require_column("ccs")).round(2),
            strict=True,
        )
    )
    rows = []
    for study in _read_studies(directory):
        file = f"{study['metadata']['src_tag']}.json"
        study_name, platform = _get_study_and_platform(study)
        for row_number, entry in enumerate(study["data"], 1):
            name, ccs = entry["name"].strip(), float(entry["ccs"])
            # The frozen edition has no FAHFA whose structure is built from its name.
            is_supported = has_known_lipid_class(name) and not name.startswith("FAHFA")
            if is_supported and (name, round(ccs, 2)) not in ccsbase_keys:
                fields = {"name": name, "mz": float(entry["mz"]), "study": study_name, "platform": platform}
                rows.append(RawRow("c3sdb_lipids", file, row_number, ccs, entry["adduct"], **fields))
    return rows


def read_second_release(directory: Path) -> list[RawRow]:
    """Return CCSbase 2.0's means by platform, mostly of other sources' rows. Its `mass` is the ion's m/z."""
    rows = []
    for filename in ("ccsbase2_train.csv", "ccsbase2_test.csv"):
        table = read_table(directory / filename, ["smi", "adduct", "ccs"])
        rows += create_raw_rows(
            table,
            "ccsbase2",
            ccs=table.parse_numeric_column(table.require_column("ccs")),
            adduct=table.frame[table.require_column("adduct")].replace("[M+dot]+", "[M]+"),
            structure=table.frame[table.require_column("smi")],
            mz=table.parse_numeric_column(table.require_column("mass")),
            name=table.get_text_column("name"),
            platform=table.get_text_column("instrument").map(normalize_platform),
            derived=True,
            # The tag ACS marks a mean that takes in a value of the food-contact study.
            rejection_reason=table.get_text_column("tag").map(
                lambda tag: "kept_for_testing" if "ACS" in tag else ""
            ),
        )
    return rows


def read_export(directory: Path) -> list[RawRow]:
    """Return the rows of the partial web export of CCSbase, which names each row's study."""
    rows = parse_export(_read_export_table(directory), "ccsbase")
    study_by_tag = {
        study["metadata"]["src_tag"]: _get_study_name(study["metadata"]) for study in _read_studies(directory)
    }
    for row in rows:
        row.study = study_by_tag.get(row.study, row.study)
    return rows


def parse_export(table: Table, source: str) -> list[RawRow]:
    """Return the rows of a web export. Its `Z` is 1 on anions too, so the charge comes from the adduct."""
    return _parse_rows(
        table,
        source,
        study=table.get_text_column("ref"),
        platform=table.get_text_column("ccs type").map(normalize_platform),
    )


def _parse_rows(table: Table, source: str, **extra_fields: object) -> list[RawRow]:
    return create_raw_rows(
        table,
        source,
        ccs=table.parse_numeric_column(table.require_column("ccs")),
        adduct=table.frame[table.require_column("adduct")],
        structure=table.frame[table.require_column("smiles", "smi")],
        mz=table.parse_numeric_column(table.require_column("m/z")),
        name=table.get_text_column("name"),
        stated_class=table.get_text_column("type"),
        **extra_fields,
    )


def _read_export_table(directory: Path) -> Table:
    return read_table(directory / "ccsbase_export.csv", ["smi", "adduct", "ccs"])


def _read_studies(directory: Path) -> list[dict]:
    return [read_json(path) for path in sorted((directory / "c3sdb").glob("*.json"))]


def _index_studies_by_name_and_value(directory: Path) -> dict[tuple[str, float], set[StudyAndPlatform]]:
    index = defaultdict(set)
    for study in _read_studies(directory):
        study_and_platform = _get_study_and_platform(study)
        for entry in study["data"]:
            index[entry["name"].strip(), round(float(entry["ccs"]), 2)].add(study_and_platform)
    return index


def _get_study_and_platform(study: dict) -> StudyAndPlatform:
    return _get_study_name(study["metadata"]), normalize_platform(study["metadata"]["ccs_type"])


def _get_study_name(metadata: dict[str, str]) -> str:
    for pattern, prefix in _DOI_PATTERNS.items():
        if match := re.search(pattern, metadata["url"]):
            return (prefix + match[1]).lower()
    return _DOI_BY_SOURCE_TAG.get(metadata["src_tag"], metadata["url"])
