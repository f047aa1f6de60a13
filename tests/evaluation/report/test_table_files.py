import pytest

import ccsbench
from ccsbench.errors import OutputError


def test_evaluate_table_includes_score_and_warnings(sample, tmp_path):
    labels = sample.fold("random", "test")["ccs"].to_numpy()
    ccsbench.evaluate(labels * 1.001, "random", edition=sample, table=tmp_path / "table.md")
    text = (tmp_path / "table.md").read_text(encoding="utf-8")
    assert "| MPD (%) | 0.1000 |" in text
    assert "Not a fair score" in text
    with pytest.raises(OutputError, match=r"\.md or \.tex"):
        ccsbench.evaluate(labels, "random", edition=sample, table=tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("filename", "expected_cells"),
    [
        ("table.md", r"| a\|\<b\>\&c_1 | 50% \$x |"),
        ("table.tex", r"a\textbar{}\textless{}b\textgreater{}\&c\_1 & 50\% \$x &"),
    ],
)
def test_compare_table_escapes_model_names(sample, tmp_path, filename, expected_cells):
    labels = sample.fold("random", "test")["ccs"].to_numpy()
    models = {"a|<b>&c_1": labels * 1.02, "50% $x": labels * 1.05}
    ccsbench.compare(models, "random", edition=sample, table=tmp_path / filename)
    lines = (tmp_path / filename).read_text(encoding="utf-8").splitlines()
    (row,) = [line for line in lines if "better" in line]
    assert row.startswith(expected_cells)
    assert "-3.000" in row
