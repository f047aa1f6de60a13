def test_command_rejects_repeated_option(cli):
    process = cli("train", "mass", "--split", "random", "--split", "scaffold", "--out", "m", status=2)
    assert "--split" in process.stderr and "one value" in process.stderr
