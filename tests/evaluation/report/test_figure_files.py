from xml.etree import ElementTree

import pytest

import ccsbench
from ccsbench.errors import InvalidArgumentError, OutputError

FIGURE_NAMES = {"parity", "error-distribution", "cumulative-error", "error-by-similarity"}
SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


def test_write_figures_creates_vector_files(sample, predictions, tmp_path):
    directory = tmp_path / "figures"
    ccsbench.evaluate(predictions, "random", edition=sample, figures=directory)
    assert {path.stem for path in directory.glob("*.svg")} == FIGURE_NAMES
    parity_plot = ElementTree.parse(directory / "parity.svg")
    assert parity_plot.find(f".//{SVG_NAMESPACE}image") is None
    assert len(parity_plot.findall(f".//{SVG_NAMESPACE}use")) > len(predictions)

    ccsbench.evaluate(predictions, "random", edition=sample, figures=directory, figure_format="pdf")
    content = (directory / "parity.pdf").read_bytes()
    assert content.startswith(b"%PDF")
    assert b"/Type3" not in content


def test_write_figures_invalid_arguments(sample, predictions, tmp_path):
    (tmp_path / "parity.svg").write_text("mine")
    with pytest.raises(OutputError):
        ccsbench.evaluate(predictions, "random", edition=sample, figures=tmp_path)
    assert (tmp_path / "parity.svg").read_text("utf-8") == "mine"
    with pytest.raises(InvalidArgumentError, match="svg or pdf"):
        ccsbench.evaluate(
            predictions, "random", edition=sample, figures=tmp_path / "new", figure_format="png"
        )
