import pytest

from ccsbench.training.function_signature import compute_function_signature

SOURCE = """
from functools import cache, partial

RATE, NAMES, UNUSED = 0.1, {"a", "b"}, 1

class Settings:
    width = 8
    def get_width(self):
        return self.width * 2

@cache
def helper(value=3):
    return [RATE * item for item in NAMES]

def create(depth):
    def train(settings, epochs):
        return helper(), depth, settings.get_width()
    return train

function = partial(create(4), Settings(), epochs=5)
"""


def compute_signature(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return compute_function_signature(namespace["function"])


@pytest.mark.parametrize(
    ("old", "new", "expected_name"),
    [
        ("0.1", "0.2", "RATE"),
        ('"b"', '"c"', "NAMES"),
        ("width = 8", "width = 9", "Settings"),
        ("* 2", "+ 2", "Settings.get_width"),
        ("value=3", "value=4", "helper"),
        ("create(4)", "create(5)", "depth"),
        ("epochs=5", "epochs=6", "the function"),
    ],
)
def test_compute_function_signature_names_the_change(old, new, expected_name):
    before, after = compute_signature(SOURCE), compute_signature(SOURCE.replace(old, new))
    assert [name for name in after if before[name] != after[name]] == [expected_name]


def test_compute_function_signature_ignores_comments_and_unused_variables():
    edited = "# A comment.\n" + SOURCE.replace('"b"}, 1', '"b"}, 2')
    assert compute_signature(edited) == compute_signature(SOURCE)
