"""The columns of an edition's tables. docs/formats.md says what each one means."""

import pyarrow as pa

FORMAT_VERSION = 1
FOLDS = ("train", "validation", "test")

RECORD_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "smiles": pa.string(),
        "inchikey": pa.string(),
        "skeleton": pa.string(),
        "adduct": pa.string(),
        "mz": pa.float64(),
        "ccs": pa.float64(),
        "formula": pa.string(),
        "mass": pa.float64(),
        "scaffold": pa.string(),  # empty for an acyclic molecule
        "chemical_class": pa.string(),
        "group": pa.string(),  # the skeleton, or the formula of a chain lipid
        "inferred": pa.bool_(),  # the structure is one representative of a sum composition
        "name": pa.string(),
        "sources": pa.string(),  # sorted and joined by ";", like the next two; empty if unknown
        "platforms": pa.string(),
        "studies": pa.string(),
        "n_values": pa.int64(),
        "spread": pa.float64(),  # the range of the values behind `ccs`
    }
)

FOLD_SCHEMA = pa.schema(
    [
        *RECORD_SCHEMA,
        ("split_group", pa.string()),  # the unit that this split assigned, and that intervals resample
        ("similarity", pa.float64()),  # count-Tanimoto to the nearest training molecule; 1 in training
        ("stereo_clean", pa.bool_()),  # no stereoisomer is in training
        ("test_set", pa.string()),  # which external set a test row is from; otherwise empty
    ]
)

PROVENANCE_SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "file": pa.string(),
        "row": pa.int64(),  # as a spreadsheet numbers it
        "name": pa.string(),
        "structure": pa.string(),
        "adduct": pa.string(),
        "mz": pa.float64(),
        "formula": pa.string(),
        "ccs": pa.float64(),
        "platform": pa.string(),
        "study": pa.string(),
        "status": pa.string(),  # kept, merged or rejected
        "reason": pa.string(),
        "detail": pa.string(),
        "id": pa.string(),
        "cas": pa.string(),
        "rt": pa.float64(),  # minutes
    }
)
# The value of each column that the provenance of an earlier release lacks.
PROVENANCE_DEFAULTS = {"cas": "", "rt": float("nan")}

ION_COLUMNS = [
    "id", "smiles", "inchikey", "skeleton", "formula", "mass", "adduct", "mz", "chemical_class", "inferred",
]  # fmt: skip

MEASUREMENT_SCHEMA = pa.schema(
    [
        *map(RECORD_SCHEMA.field, ION_COLUMNS),
        ("record_id", pa.string()),  # the record whose folds apply; empty if the benchmark has none
        ("name", pa.string()),
        ("cas", pa.string()),
        ("ccs", pa.float64()),
        ("rt", pa.float64()),  # minutes; only in user tables
        ("platform", pa.string()),
        ("study", pa.string()),
        ("citation", pa.string()),
        ("source", pa.string()),
        ("sources", pa.string()),  # `source` and those that republish the value, joined by ";"
    ]
)
