import pytest
import yaml

from ccsbench.data.edition.dataset_metadata import build_croissant_metadata, render_dataset_card

GITHUB_VARIABLES = {"GITHUB_SERVER_URL": "https://git.example", "GITHUB_REPOSITORY": "lab/fork"}


def test_build_croissant_metadata_passes_mlcroissant(sample):
    import mlcroissant

    dataset = mlcroissant.Dataset(sample.folder / "croissant.json")
    assert not dataset.metadata.issues.errors
    assert [creator.name for creator in dataset.metadata.creators] == ["CCSBench contributors"]
    terms = [source["terms"] for source in sample.manifest["sources"].values()]
    assert [work.description for work in dataset.metadata.license] == terms
    actual = [row["scaffold_test/ccs"] for row in dataset.records("scaffold_test")]
    assert actual == sample.fold("scaffold", "test")["ccs"].tolist()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "README.md"),
        (GITHUB_VARIABLES, "https://git.example/lab/fork"),
        (GITHUB_VARIABLES | {"CCSBENCH_DATASET_URL": "https://lab.example/ccs"}, "https://lab.example/ccs"),
    ],
)
def test_build_croissant_metadata_takes_url_from_environment(sample, monkeypatch, variables, expected):
    for name in (*GITHUB_VARIABLES, "CCSBENCH_DATASET_URL"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert build_croissant_metadata(sample.manifest)["url"] == expected


def test_build_croissant_metadata_credits_owner_of_table(sample, monkeypatch):
    manifest = sample.manifest | {"sources": {"lab": {"title": "lab", "citation": "lab.csv", "terms": "MIT"}}}
    for variable, expected in (("", "The owner of lab"), ("A laboratory", "A laboratory")):
        monkeypatch.setenv("CCSBENCH_DATASET_CREATOR", variable)
        assert [creator["name"] for creator in build_croissant_metadata(manifest)["creator"]] == [expected]


def test_render_dataset_card_names_custom_license(sample):
    header = yaml.safe_load(render_dataset_card(sample.manifest).split("---\n")[1])
    assert (header["license"], header["license_name"]) == ("other", "source-terms")
