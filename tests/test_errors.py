import pytest

from ccsbench.errors import MissingDependencyError, require_optional_dependency


def test_require_optional_dependency_finds_declaring_extra():
    with pytest.raises(MissingDependencyError, match="`neural`"), require_optional_dependency(None, "It"):
        raise ModuleNotFoundError(name="huggingface_hub")
    with pytest.raises(ModuleNotFoundError), require_optional_dependency(None, "It"):
        raise ModuleNotFoundError(name="users_own_module")
