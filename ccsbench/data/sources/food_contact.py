"""Chemicals in food contact materials: travelling-wave values, with a sheet for each adduct."""

from pathlib import Path

from ccsbench.data.sources.rows import TRAVELLING_WAVE, RawRow, create_raw_rows
from ccsbench.io import read_sheets

STUDY = "10.1021/acs.jafc.2c00724"
# The last sheet writes only what a compound or its salt gains or loses. Each row's m/z confirms the ion.
_ADDUCT_BY_SHORTHAND = {
    "+HCOO": "[M+HCOO]-", "+NH4": "[M+NH4]+", "-Cl": "[M]+", "-Br": "[M]+", "-2Cl": "[M]2+",
    "-Na+2H": "[M+H]+",
}  # fmt: skip


def read_food_contact(directory: Path) -> list[RawRow]:
    """Return the rows of every sheet."""
    return [
        row
        for table in read_sheets(directory / "food_contact.xlsx", ["twccsn2", "adduct"])
        for row in create_raw_rows(
            table,
            "food_contact",
            ccs=table.parse_numeric_column(table.require_column("twccsn2")),
            adduct=table.frame[table.require_column("adduct")].replace(_ADDUCT_BY_SHORTHAND),
            structure=table.frame[table.require_column("canonical smiles")],
            mz=table.parse_numeric_column(table.require_column("m/z")),
            formula=table.get_text_column("molecular formula"),
            name=table.get_text_column("name"),
            platform=TRAVELLING_WAVE,
            study=STUDY,
        )
    ]
