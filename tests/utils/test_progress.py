import ccsbench

SMILES = ["CC(=O)Nc1ccc(O)cc1", "Cn1cnc2c1c(=O)n(C)c(=O)n2C"]


def test_quiet_suppresses_messages(capsys):
    def capture_messages():
        ccsbench.annotate({"mz": [152.07]}, SMILES, polarity="+")
        return capsys.readouterr().err

    with ccsbench.quiet():
        assert not capture_messages()
    assert capture_messages()
