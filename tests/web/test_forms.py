import pytest

from ccsbench.errors import CCSBenchError, InputError, InvalidArgumentError
from ccsbench.web.forms import FormData, Upload


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("adducts", "[M + H]+", ["[M + H]+"]),
        ("adducts", "[ M + H ]+ [M - H]-, M+NH4 2M+Na; M+NH4", ["[ M + H ]+", "[M - H]-", "M+NH4", "2M+Na"]),
        ("ccs_tolerance", "3%", 3),
        ("ccs_tolerance", "± 2,5 %", 2.5),
        ("ppm", "5 PPM", 5),
        ("ccs", "140.5 Å²", 140.5),
    ],
)
def test_parse_options_accepts_spaces_and_units(name, text, expected):
    assert FormData({name: text, "mz": " "}, {}).parse_options(name, "mz") == {name: expected}


def test_parse_options_rejects_other_unit():
    with pytest.raises(InvalidArgumentError, match="in ppm"):
        FormData({"ppm": "0.005 Da"}, {}).parse_options("ppm")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("{}/features.csv, row 2", "run 1.csv, row 2"),
        ("{}/candidates.txt is empty", "the pasted table of candidates is empty"),
        ("so pass `polarity=positive`.", "so set “Polarity” to positive."),
        ("Pass it as `adducts=ADDUCT`.", "Set “Adducts”."),
        ("Invalid `ccs_tolerance=-1.0`", "Invalid “CCS tolerance” = -1.0"),
    ],
)
def test_open_directory_rewords_errors(message, expected):
    form = FormData({"features": "", "candidates": "CCO"}, {"features": Upload("run 1.csv", b"")})
    with pytest.raises(CCSBenchError) as error, form.open_directory() as directory:
        raise InputError(message.format(directory))
    assert str(error.value) == expected and not directory.exists()
