import pandas as pd
import pytest

from ccsbench.utils.checkpoints import compute_run_key, get_checkpoint_directory

TABLE = pd.DataFrame({"ccs": range(1000)})  # long enough for `repr` to elide rows


@pytest.mark.parametrize(
    ("inputs", "other_inputs"),
    [
        ([TABLE], [TABLE.replace(500, 0)]),
        ([TABLE], [TABLE.rename(columns={"ccs": "mz"})]),
        ([TABLE], [TABLE.set_axis(range(1, 1001))]),
        ([b"ab", b"c"], [b"a", b"bc"]),
        ([{"epochs": 1}], [{"epochs": "1"}]),
    ],
)
def test_compute_run_key_distinguishes_inputs(inputs, other_inputs):
    assert compute_run_key(*inputs) != compute_run_key(*other_inputs)


def test_get_checkpoint_directory_is_shared_by_equal_runs():
    directory = get_checkpoint_directory("model", 0, TABLE)
    assert directory.is_dir()
    assert directory == get_checkpoint_directory("model", 0, TABLE.copy())
    assert directory != get_checkpoint_directory("model", 1, TABLE)
