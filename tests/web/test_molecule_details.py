import pytest

from ccsbench.web.molecule_details import render_citation


@pytest.mark.parametrize(
    ("citation", "expected"),
    [
        (
            "<b>Lab</b>, https://a.example/1",
            '<a href="https://a.example/1" target="_blank">&lt;b&gt;Lab&lt;/b&gt;</a>',
        ),
        (
            "https://doi.org/10.1/x | my lab",
            '<a href="https://doi.org/10.1/x" target="_blank">10.1/x</a> my lab',
        ),
        ("<b>Lab</b>, javascript:x", "&lt;b&gt;Lab&lt;/b&gt;, javascript:x"),
    ],
)
def test_render_citation_links_addresses_and_escapes_text(citation, expected):
    assert render_citation(citation) == expected
