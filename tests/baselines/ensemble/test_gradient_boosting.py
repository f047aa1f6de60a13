import runpy
import sys
from importlib.util import find_spec

import pytest

from ccsbench.errors import MissingDependencyError


def test_import_without_openmp_gives_install_hint(tmp_path, monkeypatch):
    module_path = find_spec("ccsbench_baselines.ensemble.gradient_boosting").origin
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    with pytest.raises(MissingDependencyError, match="brew install libomp"):
        runpy.run_path(module_path)
