import pytest

from ccsbench.errors import InputError
from ccsbench.io.structure_files import read_structures


def read_requests(directory, text, identifier_headers=("name", "cas")):
    (directory / "list.txt").write_text(text, "utf-8")
    (table,) = read_structures(directory / "list.txt", None, identifier_headers)
    return table.build_requests()[["structure", "name"]].to_numpy().tolist()


@pytest.mark.parametrize("name", ["caffeine", "hippuric acid", "2,4-D", "N,N-dimethylglycine", "PCB 153"])
def test_read_structures_reads_names_without_header(tmp_path, name):
    assert read_requests(tmp_path, f"{name}\nCCO\tethyl alcohol\n{name}\n") == [
        [name, name],
        ["CCO", "ethyl alcohol"],
        [name, name],
    ]


def test_read_structures_allows_header_words_in_names(tmp_path):
    assert read_requests(tmp_path, "CCO compound 1\nfolic acid\n") == [
        ["CCO", "compound 1"],
        ["folic acid", "folic acid"],
    ]


@pytest.mark.parametrize("text", ["name\ncaffeine\n", "My standards\nname\tcas\ncaffeine\t58-08-2\n"])
def test_read_structures_recognizes_header_of_names(tmp_path, text):
    assert read_requests(tmp_path, text) == [["", "caffeine"]]


@pytest.mark.parametrize(("text", "headers"), [("a,b\nx,y\n", ["name"]), ("caffeine\nglucose\n", [])])
def test_read_structures_rejects_table_without_structures(tmp_path, text, headers):
    with pytest.raises(InputError, match="no column"):
        read_requests(tmp_path, text, headers)
