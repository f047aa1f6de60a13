import math
import subprocess
import sys
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest

from ccsbench.errors import InvalidArgumentError
from ccsbench.utils.settings import parse_settings
from ccsbench_baselines.ridge import RidgeSettings


@dataclass(frozen=True)
class ExampleSettings:
    count: int = 1
    rate: float = 0.1
    enabled: bool = True
    label: str = ""
    mode: Literal["none", "fast"] = "fast"
    limit: int | None = 1
    path: str | None = None
    widths: tuple[int, ...] = ()


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("count", "3", 3),
        ("count", "1e3", 1000),
        ("count", np.int64(3), 3),
        ("rate", 2, 2.0),
        ("rate", ".5", 0.5),
        ("rate", "inf", math.inf),
        ("enabled", "Off", False),
        ("enabled", "0", False),
        ("label", "true", "true"),
        ("mode", "none", "none"),
        ("limit", "None", None),
        ("path", "null", None),
        ("path", "12", "12"),
        ("widths", "[8, 4.0]", (8, 4)),
        ("widths", [8], (8,)),
    ],
)
def test_parse_settings_converts_values(name, value, expected):
    actual = getattr(parse_settings(ExampleSettings, {}, None, {name: value}), name)
    assert (actual, type(actual)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "value"),
    [("count", "2.5"), ("rate", "nan"), ("enabled", "y"), ("label", 3), ("mode", "slow"), ("widths", "8")],
)
def test_parse_settings_invalid_values(name, value):
    with pytest.raises(InvalidArgumentError, match=f"Setting {name}"):
        parse_settings(ExampleSettings, {}, None, {name: value})


def test_parse_settings_overrides_preset():
    actual = parse_settings(ExampleSettings, {"big": {"count": 5, "rate": 0.5}}, "big", {"count": "6"})
    assert actual == ExampleSettings(count=6, rate=0.5)


def test_parse_settings_ridge_settings():
    actual = parse_settings(RidgeSettings, {}, None, {"descriptors": '["mass"]', "use_adduct": "False"})
    assert actual == RidgeSettings(("mass",), False)
    for overrides in ({"descriptors": ["colour"]}, {"use_adduct": "2"}, {"other": 1}):
        with pytest.raises(InvalidArgumentError, match="etting"):
            parse_settings(RidgeSettings, {}, None, overrides)


def test_load_model_does_not_import_pydantic(tmp_path):
    script = "import sys; sys.modules.update(pydantic=None); import ccsbench; ccsbench.load_model('fast')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
