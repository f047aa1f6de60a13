"""Regenerate raw_sources/sample/lipids.csv from the measurements that LiPydomics ships.

pip download --no-deps lipydomics==1.6.8
python scripts/make_sample.py LiPydomics-1.6.8-py3-none-any.whl
"""

import argparse
import hashlib
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd

from ccsbench.chem.adducts import MAIN_ADDUCTS, parse_adduct
from ccsbench.chem.lipids.parser import build_lipid_smiles
from ccsbench.chem.structures import standardize_structure
from ccsbench.errors import CCSBenchError
from ccsbench.utils.files import write_text

WHEEL_SHA256 = "622f399d4487ac2878239dcc3ab0df94523db5d1e6b608ba48082f2dd87e30a6"
DATABASE_PATH = "lipydomics/identification/lipids.db"
SAMPLE_PATH = Path(__file__).parent.parent / "raw_sources" / "sample" / "lipids.csv"
PLATFORMS = {"DT": "DTIMS", "TW": "TWIMS", "TIMS": "TIMS"}
MZ_TOLERANCE = 0.05
# A copy of tsug0220_neg with a linear correction by LiPydomics. The sample has the measured values.
DUPLICATE_SOURCE_TAG = "tsug0220_neg_corr"


def read_measurements(wheel_path: Path) -> pd.DataFrame:
    if hashlib.sha256(wheel_path.read_bytes()).hexdigest() != WHEEL_SHA256:
        raise SystemExit(f"{wheel_path} is not the wheel of LiPydomics 1.6.8.")
    with zipfile.ZipFile(wheel_path) as archive, closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(archive.read(DATABASE_PATH))
        return pd.read_sql("SELECT * FROM measured ORDER BY m_id", database)


def build_matching_smiles(name: str, adduct: str, mz: float) -> str | None:
    """Return the SMILES for a lipid name, or None if it cannot be parsed or disagrees with `mz`."""
    try:
        structure = standardize_structure(build_lipid_smiles(name))
    except CCSBenchError:
        return None
    mz_error = abs(parse_adduct(adduct).compute_mz(structure.mass) - mz)
    return structure.smiles if mz_error <= MZ_TOLERANCE else None


def main() -> None:
    parser = argparse.ArgumentParser(description="Regenerate the sample's lipid measurements.")
    parser.add_argument("wheel", type=Path)
    rows = read_measurements(parser.parse_args().wheel)
    rows = rows[rows["adduct"].isin(MAIN_ADDUCTS) & (rows["src_tag"] != DUPLICATE_SOURCE_TAG)]
    rows = rows.assign(
        smiles=list(map(build_matching_smiles, rows["name"], rows["adduct"], rows["mz"])),
        study=rows["src_tag"].str.partition("_")[0],
        platform=rows["ccs_type"].map(PLATFORMS),
    )
    retained_rows = rows.loc[
        rows["smiles"].notna(), ["name", "smiles", "adduct", "mz", "ccs", "study", "platform"]
    ]
    write_text(SAMPLE_PATH, retained_rows.to_csv(index=False, lineterminator="\n"))
    print(f"Kept {len(retained_rows):,} of {len(rows):,} measurements in {SAMPLE_PATH}")


if __name__ == "__main__":
    main()
