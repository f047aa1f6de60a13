from typing import get_args, get_origin, get_type_hints, is_typeddict

import pytest

import ccsbench
from ccsbench.data.edition.manifest import Manifest, SplitEntry


def matches_type(value, expected_type):
    origin, arguments = get_origin(expected_type), get_args(expected_type)
    if is_typeddict(expected_type):
        field_types = get_type_hints(expected_type)
        return (
            isinstance(value, dict)
            and expected_type.__required_keys__ <= value.keys()
            and (expected_type is SplitEntry or value.keys() <= field_types.keys())
            and all(matches_type(value[key], field_types[key]) for key in value.keys() & field_types.keys())
        )
    if origin is list:
        return isinstance(value, list) and all(matches_type(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(matches_type(item, arguments[1]) for item in value.values())
    if arguments:  # a union
        return any(matches_type(value, member) for member in arguments)
    return isinstance(value, expected_type)


@pytest.mark.parametrize("name", ["sample", "core"])
def test_manifest_describes_official_edition(request, name):
    manifest = request.getfixturevalue(name).manifest
    assert matches_type(manifest, Manifest)
    assert not matches_type(manifest | {"records": "1"}, Manifest)


def test_manifest_describes_custom_edition(tmp_path):
    table = {"smiles": ["NCC(=O)O"], "adduct": ["[M+Na]+"], "ccs": [121.0]}
    edition = ccsbench.build(add=table, name="lab", alone=True, data_dir=tmp_path)
    assert matches_type(edition.manifest, Manifest)
