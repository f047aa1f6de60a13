import pytest

from ccsbench.errors import StoredFileError

torch = pytest.importorskip("torch")

from ccsbench_baselines.neural.checkpoint_io import read_tensors, write_tensors


def test_read_tensors_rejects_truncated_file(tmp_path):
    write_tensors(tmp_path / "w", {"a": torch.ones(9)})
    (tmp_path / "w").write_bytes((tmp_path / "w").read_bytes()[:-5])
    with pytest.raises(StoredFileError, match="corrupt"):
        read_tensors(tmp_path / "w")
