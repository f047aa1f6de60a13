"""Freeze the pretrained model's prediction for each ion of an official edition that has a doubtful value.

    python scripts/freeze_doubtful_values.py

Every official edition must be built. Only hashed ids and predictions are written. Running it with other
weights changes which labels `evaluate` reports as doubtful.
"""

import pandas as pd

import ccsbench
from ccsbench.data.builder.edition_specs import EDITIONS
from ccsbench.data.library.doubtful_values import REFERENCE_PATH, exceeds_max_deviation
from ccsbench.data.library.storage import read_measurements
from ccsbench.utils.files import write_text


def main() -> None:
    tables = [
        table[["id", "smiles", "adduct", "ccs"]]
        for edition in map(ccsbench.open_edition, EDITIONS)
        for table in (edition.records(), edition.fold("external", "test"), read_measurements(edition))
    ]
    values = pd.concat(tables, ignore_index=True)
    ions = values.drop_duplicates("id").sort_values("smiles").set_index("id")
    predictions = ccsbench.predict(ions[["smiles", "adduct"]], measured=False)["ccs_pred"]
    doubtful_ids = values.loc[exceeds_max_deviation(values["ccs"], values["id"].map(predictions)), "id"]
    write_text(REFERENCE_PATH, predictions[doubtful_ids.unique()].sort_index().to_csv(lineterminator="\n"))
    print(f"{doubtful_ids.nunique():,} of {len(ions):,} ions have a doubtful value.")


if __name__ == "__main__":
    main()
