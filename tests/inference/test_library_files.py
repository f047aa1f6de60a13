import pytest

from ccsbench.errors import OutputError
from ccsbench.inference.predict import predict_file


@pytest.fixture
def write_library(mass_model, tmp_path):
    def write(source="CCCO", **options):
        """Write a library, and return the names of all files in its directory."""
        predict_file(source, tmp_path / "mine.csv", format="mzmine", model=mass_model, **options)
        return {path.name for path in tmp_path.glob("mine*")}

    return write


def test_predict_file_removes_stale_polarity_files(write_library, tmp_path):
    assert write_library(polarity="positive") == {"mine.csv"}
    assert write_library() == write_library("CCCCO") == {"mine_positive.csv", "mine_negative.csv"}
    assert "CCCCO" in (tmp_path / "mine_negative.csv").read_text("utf-8")
    assert write_library(polarity="negative") == {"mine.csv"}


@pytest.mark.parametrize("is_edited_library", [False, True])
def test_predict_file_keeps_foreign_polarity_file(write_library, tmp_path, is_edited_library):
    if is_edited_library:
        write_library()
    with (tmp_path / "mine_positive.csv").open("a") as file:
        file.write("my own row\n")
    with pytest.raises(OutputError, match=r"mine_positive\.csv would be overwritten"):
        write_library("CCCCO")
    assert write_library(polarity="negative") == {"mine.csv", "mine_positive.csv"}
    assert (tmp_path / "mine_positive.csv").read_text("utf-8").endswith("my own row\n")


def test_predict_file_keeps_polarity_file_used_as_input(write_library, tmp_path):
    write_library()
    assert write_library(tmp_path / "mine_positive.csv") == {"mine.csv", "mine_positive.csv"}
