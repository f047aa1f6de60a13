"""The public functions: their docstrings, examples, types and input formats."""

import doctest
import inspect
import shutil

import pandas as pd
import pytest
from rdkit import Chem

import ccsbench
from ccsbench import CCSBenchError

FUNCTIONS = {
    name: function
    for module in (ccsbench, ccsbench.leaderboard)
    for name in module.__all__
    if inspect.isfunction(function := getattr(module, name))
}
SLOW_EXAMPLES = ("benchmark", "demo", "published", "site")
SMILES = ["CC(=O)Nc1ccc(O)cc1", "Cn1cnc2c1c(=O)n(C)c(=O)n2C"]


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=pytest.mark.slow if name in SLOW_EXAMPLES else ()) for name in FUNCTIONS],
)
def test_docstring_lists_parameters_and_example_runs(
    name, request, fake_core_edition, sample, tmp_path, monkeypatch
):
    function = FUNCTIONS[name]
    docstring = inspect.getdoc(function)  # dedented, as Python 3.13 and later store __doc__
    parameters = inspect.signature(function).parameters.values()
    assert all(
        f"\n    {parameter.name}: " in docstring and parameter.kind != parameter.VAR_KEYWORD
        for parameter in parameters
    )
    core = fake_core_edition
    if name in ("published", "benchmark"):
        core = request.getfixturevalue("core")
        monkeypatch.setenv("CCSBENCH_RAW_DIR", str(request.getfixturevalue("raw_dir")))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CCSBENCH_DATA_DIR")
    shutil.copytree(sample.folder, "ccsbench-data/sample")
    shutil.copytree(core.folder, "ccsbench-data/core")
    if "my-board" in docstring:
        ccsbench.submit(ccsbench.train("mass", "random"), "random", name="mass", board="my-board")
    example = doctest.DocTestParser().get_doctest(docstring, {"ccsbench": ccsbench}, name, None, None)
    assert doctest.DocTestRunner().run(example) == (0, len(example.examples)) and example.examples


@pytest.mark.slow
def test_mypy_checks_public_functions(tmp_path):
    api = pytest.importorskip("mypy.api")
    code = "import ccsbench as c\nc.evalute(1)\nc.predict('C', nonsense=4)\nc.leaderboard.show(3)"
    (tmp_path / "script.py").write_text(code)
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--no-site-packages"]
    output, _, _ = api.run([*options, f"--cache-dir={tmp_path}", str(tmp_path / "script.py")])
    assert all(word in output for word in ('"evalute"', '"nonsense"', '"show"'))


def test_predict_accepts_series_and_mols():
    table = pd.DataFrame({"smiles": SMILES, "adduct": ["M+H", "M+Na"]})
    expected = ccsbench.predict(table)["ccs_pred"].tolist()
    rows = pd.DataFrame({"s": SMILES, "a": ["M+H", "M+Na"]}, index=[7, 3])
    rows["ccs"] = ccsbench.predict(rows["s"], rows["a"])["ccs_pred"]
    assert rows["ccs"].tolist() == expected
    molecules = list(map(Chem.MolFromSmiles, SMILES))
    for source in (molecules, {"ROMol": molecules}, {"smiles": SMILES}):
        assert ccsbench.predict(source, rows["a"].to_numpy())["ccs_pred"].tolist() == expected
    assert ccsbench.predict([molecules[0], None], "M+H")["ccs_pred"].notna().tolist() == [True, False]
    for adducts, message in (
        (rows["a"][::-1], "indexes"),
        (["M+H", "M+H"], "Series"),
        (rows["a"][:1], "each row"),
    ):
        with pytest.raises(CCSBenchError, match=message):
            ccsbench.predict(rows["s"], adducts)
