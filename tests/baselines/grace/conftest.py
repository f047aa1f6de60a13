import pandas as pd
import pytest
from rdkit import Chem

ADDUCT_SHIFTS = {"[M+H]+": 0.0, "[M-H]-": -2.0, "[M+Na]+": 9.0}


@pytest.fixture(scope="session")
def toy_folds():
    """Synthetic labels that ridge regression cannot fit: the adduct's effect depends on the molecule."""
    rows = [
        (f"{chain}{end}{adduct}", Chem.CanonSmiles("C" * chain + end), adduct, 100 + 5 * chain + sign * shift)
        for chain in range(1, 7)
        for end, sign in (("O", 1), ("N", -1), ("Cl", 1))
        for adduct, shift in ADDUCT_SHIFTS.items()
    ]
    records = pd.DataFrame(rows, columns=["id", "smiles", "adduct", "ccs"])
    chain = records["id"].str[0]
    folds = {"validation": chain == "2", "test": chain == "4", "train": ~chain.isin(["2", "4"])}
    return {fold: records[mask] for fold, mask in folds.items()}


@pytest.fixture(scope="session")
def tiny_settings():
    architecture = {"layers": 2, "width": 16, "gaussians": 8, "head_width": 16, "lora_rank": 2}
    return {
        **architecture,
        "checkpoint": "random",
        "precision": "float32",
        "device": "cpu",
        "warmup_epochs": 0,
    }
