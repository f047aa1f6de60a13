"""Fit a scikit-learn model on an exported split, and write predictions that `ccsbench submit` accepts.

Usage: python examples/fit_forest.py EXPORT_DIRECTORY PREDICTIONS.csv
"""

import sys
from pathlib import Path

import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

DESCRIPTORS = rdMolDescriptors.Properties(
    ["exactmw", "labuteASA", "tpsa", "NumRings", "NumRotatableBonds", "NumAtoms", "FractionCSP3", "NumHBD"]
)


def compute_features(ions: pd.DataFrame) -> pd.DataFrame:
    values = [list(DESCRIPTORS.ComputeProperties(Chem.MolFromSmiles(smiles))) for smiles in ions["smiles"]]
    return pd.DataFrame(values, columns=list(DESCRIPTORS.GetPropertyNames())).assign(adduct=ions["adduct"])


def main(export_directory: Path, output_path: Path) -> None:
    train = pd.read_csv(export_directory / "train.csv")
    test = pd.read_csv(export_directory / "test.csv", usecols=["id", "smiles", "adduct"])
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(sparse_output=False), ["adduct"]), remainder="passthrough"),
        ExtraTreesRegressor(min_samples_leaf=2, random_state=0),
    )
    model.fit(compute_features(train), train["ccs"])
    predictions = pd.DataFrame({"id": test["id"], "ccs_pred": model.predict(compute_features(test))})
    predictions.to_csv(output_path, index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
