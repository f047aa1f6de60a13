"""Writing of conformers with their coordinates, as SDF or parquet."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from rdkit import Chem

from ccsbench.chem.conformers import build_mol_with_conformers
from ccsbench.utils.files import PathLike, write_file_atomically
from ccsbench.utils.output_validation import infer_format_from_suffix

COORDINATE_FORMATS = (".sdf", ".parquet")
_PARQUET_SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "smiles": pa.string(),
        "conformers": pa.int64(),
        "route": pa.string(),
        "force_field": pa.string(),
        "smiles_embedded": pa.string(),
        "elements": pa.list_(pa.uint8()),
        "coordinates": pa.list_(pa.list_(pa.list_(pa.float32()))),
        "energies": pa.list_(pa.float32()),
    }
)


def write_conformers(batches: Iterable[pd.DataFrame], path: PathLike) -> None:
    """Write batches of the conformer report atomically, in one of `COORDINATE_FORMATS`.

    Each row also has `smiles_embedded`, and its `Conformers` in `result`.
    """
    write = _write_sdf if infer_format_from_suffix(path) == ".sdf" else _write_parquet
    with write_file_atomically(path) as temporary_path:
        write(batches, temporary_path)


def _write_parquet(batches: Iterable[pd.DataFrame], path: Path) -> None:
    with pq.ParquetWriter(path, _PARQUET_SCHEMA) as writer:
        for batch in batches:
            arrays = {
                name: [getattr(result, name).tolist() for result in batch["result"]]
                for name in ("elements", "coordinates", "energies")
            }
            writer.write_table(
                pa.table(batch.drop(columns="result").to_dict("list") | arrays, _PARQUET_SCHEMA)
            )


def _write_sdf(batches: Iterable[pd.DataFrame], path: Path) -> None:
    """Write a record for each conformer. A row without any gets a record with no atoms, and the reason."""
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        for row in (row for batch in batches for row in batch.itertuples()):
            mol = build_mol_with_conformers(row.smiles_embedded, row.result) if row.conformers else Chem.Mol()
            mol.SetProp("_Name", f"row {row.row}")
            for name in ("row", "smiles", "route", "force_field"):
                mol.SetProp(name, " ".join(str(getattr(row, name)).split()))
            if not row.conformers:
                stream.write(Chem.SDWriter.GetText(mol))
            for index, energy in enumerate(row.result.energies):
                mol.SetIntProp("conformer", index)
                mol.SetProp("energy", f"{energy:.4f}")
                stream.write(Chem.SDWriter.GetText(mol, index))
