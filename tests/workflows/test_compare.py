import numpy as np
import pytest

import ccsbench
from ccsbench.errors import NotFoundError


def test_compare_accepts_entry_name_or_slug(fake_core_edition, tmp_path):
    def make_predictions(noise_percent, split="random"):
        labels = fake_core_edition.fold(split, "test")["ccs"].to_numpy()
        return labels * np.random.default_rng(0).normal(1, noise_percent / 100, len(labels))

    options = {"board": tmp_path / "board", "data_dir": fake_core_edition.folder.parent}
    accurate, inaccurate = make_predictions(2), make_predictions(8)
    ccsbench.submit(inaccurate, "random", name="Far (small)", **options)
    expected = ccsbench.compare({"a": accurate, "b": inaccurate}, "random", **options)
    for name in ("Far (small)", "far-small"):
        (pair,) = ccsbench.compare([accurate, name], "random", **options).itertuples()
        assert (pair.second, pair.verdict) == (name, "better")
        assert pair.difference == pytest.approx(expected["difference"].item(), abs=1e-4)
    with pytest.raises(NotFoundError, match="core/scaffold"):
        ccsbench.compare([make_predictions(2, "scaffold"), "far-small"], "scaffold", **options)
