"""An edition's Hugging Face dataset card, and its Croissant 1.0 metadata (mlcommons.org/croissant)."""

import os
from typing import Any

import pyarrow as pa
import yaml

from ccsbench.data.edition.manifest import Manifest
from ccsbench.data.edition.schema import FOLD_SCHEMA, MEASUREMENT_SCHEMA, RECORD_SCHEMA
from ccsbench.utils.repository import get_repository_url

_CROISSANT_TYPES = {
    pa.string(): "sc:Text",
    pa.float64(): "sc:Float",
    pa.int64(): "sc:Integer",
    pa.bool_(): "sc:Boolean",
}
_CROISSANT_TERMS = (
    "citeAs", "column", "equivalentProperty", "extract", "field", "fileProperty", "fileObject", "fileSet",
    "format", "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet",
    "references", "regex", "repeated", "replace", "samplingRate", "separator", "source", "subField",
    "transform",
)  # fmt: skip
_CROISSANT_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS},
}


def render_dataset_card(manifest: Manifest) -> str:
    """Return the Markdown of the dataset card, with a `datasets` configuration for each split."""
    name, splits = manifest["edition"], manifest["splits"]
    files = {split: entry["files"] for split, entry in splits.items()}
    files["records"] = {"train": manifest["records_file"]}
    files["measurements"] = {"train": manifest["measurements_file"]}
    configs: list[dict[str, Any]] = [
        {"config_name": split, "data_files": [{"split": fold, "path": path} for fold, path in folds.items()]}
        for split, folds in files.items()
    ]
    configs[0]["default"] = True
    header = {
        "pretty_name": f"CCSBench {name}",
        "license": "other",
        "license_name": "source-terms",  # the card lists them
        "task_categories": ["tabular-regression"],
        "tags": ["chemistry", "ion-mobility", "collision-cross-section"],
        "configs": configs,
    }
    lines = [
        f"# CCSBench `{name}`",
        "",
        f"{manifest['records']:,} collision cross sections in nitrogen (`ccs`, in Å²), one for each ion.",
        f"It is revision {manifest['revision']}, {'official' if manifest['official'] else 'unofficial'}.",
        f"Its digest is `{manifest['digest']}`.",
        "`report.html` shows its curation and leakage, and `provenance.parquet` accounts for every raw row.",
        "",
        "| Configuration | Train | Validation | Test | Rule |",
        "|---|--:|--:|--:|---|",
        *(
            "| `{}` | {train:,} | {validation:,} | {test:,} | {} |".format(
                split, entry["summary"], **entry["sizes"]
            )
            for split, entry in splits.items()
        ),
        f"| `records` | {manifest['records']:,} | | | Every record, in no folds. |",
        "| `measurements` | | | | Every independent measurement. Its `record_id` gives its folds. |",
        "",
        "## Sources and terms",
        "",
        "The values remain under their sources' terms. Read them before you share this folder.",
        "",
        *(
            f"- **{source['title']}** ({source['citation']}). {source['terms']}"
            for source in manifest["sources"].values()
        ),
    ]
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n" + "\n".join(lines) + "\n"


def build_croissant_metadata(manifest: Manifest) -> dict[str, Any]:
    """Return the JSON-LD of croissant.json, with record sets for the records, measurements and folds."""
    tables = {
        "records": ("records.parquet", RECORD_SCHEMA),
        "measurements": (manifest["measurements_file"], MEASUREMENT_SCHEMA),
    }
    for split, entry in manifest["splits"].items():
        tables |= {f"{split}_{fold}": (path, FOLD_SCHEMA) for fold, path in entry["files"].items()}
    sources = manifest["sources"].values()
    return {
        "@context": _CROISSANT_CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"ccsbench-{manifest['edition']}",
        "description": "Collision cross sections in nitrogen, in Å², with benchmark splits.",
        "version": f"{manifest['revision']}.0.0",
        "identifier": manifest["digest"],
        "datePublished": manifest["built"],
        # An edition that has no public address refers to its own dataset card, by a relative URL.
        "url": os.environ.get("CCSBENCH_DATASET_URL") or get_repository_url() or "README.md",
        "creator": [{"@type": "sc:Organization", "name": name} for name in _list_creators(manifest)],
        "license": [
            {
                "@type": "sc:CreativeWork",
                "name": f"Terms of {source['title']}",
                "description": source["terms"],
            }
            for source in sources
        ],
        "citeAs": "; ".join(source["citation"] for source in sources),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": path,
                "name": path,
                "contentUrl": path,
                "encodingFormat": "application/x-parquet",
                "sha256": manifest["checksums"][path],
            }
            for path in dict.fromkeys(path for path, _ in tables.values())
        ],
        "recordSet": [_build_record_set(name, path, columns) for name, (path, columns) in tables.items()],
    }


def _list_creators(manifest: Manifest) -> list[str]:
    """Return the configured creator, or else CCSBench for its sources and the owner of each user table."""
    if creator := os.environ.get("CCSBENCH_DATASET_CREATOR"):
        return [creator]
    names = (
        "CCSBench contributors" if "files" in source else f"The owner of {source['title']}"
        for source in manifest["sources"].values()
    )
    return list(dict.fromkeys(names))


def _build_record_set(name: str, path: str, columns: pa.Schema) -> dict[str, Any]:
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{column.name}",
            "name": column.name,
            "dataType": _CROISSANT_TYPES[column.type],
            "source": {"fileObject": {"@id": path}, "extract": {"column": column.name}},
        }
        for column in columns
    ]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}
