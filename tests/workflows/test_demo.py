import json

import pandas as pd
import pytest


@pytest.mark.slow
def test_demo_builds_default_edition_for_later_commands(cli, tmp_path):
    env = {"CCSBENCH_DATA_DIR": "data"}
    assert "MPD" in cli("demo", env=env).stdout
    assert (tmp_path / "data" / "demo-run" / "report.html").is_file()
    cli("train", "mass", "--split", "random", "--out", "run", env=env)
    assert list(pd.read_csv(tmp_path / "run" / "predictions.csv")) == ["id", "smiles", "adduct", "ccs_pred"]
    result = json.loads(cli("evaluate", "run/predictions.csv", "--split", "random", "--json", env=env).stdout)
    assert (result["edition"], result["coverage"]) == ("sample", 1)
