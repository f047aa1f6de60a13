from importlib.resources import files

import pandas as pd
import pytest

import ccsbench


@pytest.fixture(scope="session")
def lipids():
    rows = pd.read_csv(files("ccsbench_raw_sources") / "sample" / "lipids.csv")
    rows = rows.drop_duplicates(["smiles", "adduct"]).sample(frac=1, random_state=0)
    return rows.assign(id=range(len(rows))).reset_index(drop=True)


@pytest.fixture(scope="session")
def mass_model(lipids, tmp_path_factory):
    """The directory of a trained model that is fast and predicts no intervals."""
    model_directory = tmp_path_factory.mktemp("model") / "mass"
    folds = {"train": lipids[:200], "validation": lipids[200:400], "test": lipids[400:410]}
    ccsbench.train("mass", folds, model_directory)
    return model_directory
