import ccsbench


def test_load_measurements_follow_their_records_folds(sample):
    measurements = ccsbench.load(measurements=True, edition=sample)
    assert len(measurements) > len(sample.records())
    assert measurements["citation"].str.contains("http|arXiv").all()
    folds = ccsbench.load("random", measurements=True, edition=sample)
    for name, rows in folds.items():
        assert set(rows["record_id"]) == set(sample.fold("random", name)["id"])
    assert ccsbench.load("random", "test", measurements=True, edition=sample).equals(folds["test"])


def test_load_measurements_include_ions_without_record(full):
    measurements = ccsbench.load(measurements=True, edition=full)
    rows = measurements[
        (measurements["inchikey"].str.startswith("QUNWUDVFRNGTCO")) & (measurements["adduct"] == "[M+H]+")
    ]
    assert (len(rows), set(rows["peak"]), set(rows["record_id"])) == (7, {1, 2}, {""})
