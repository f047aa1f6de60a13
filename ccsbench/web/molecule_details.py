"""Render a selected molecule as HTML fragments: its structure, measurements and nearest neighbours."""

import re
from typing import Any

from jinja2.utils import urlize
from markupsafe import Markup

from ccsbench.annotation.search import search
from ccsbench.chem.notation import parse_structure
from ccsbench.data.edition.measurement_index import find_measurement_index
from ccsbench.data.library.citations import CITATION_SEPARATOR
from ccsbench.html.figures import render_molecule_html
from ccsbench.html.rendering import render_page
from ccsbench.inference.nearest_neighbours import find_similar_molecules
from ccsbench.web.handlers import ServerSettings

SIMILAR_MOLECULE_COUNT = 3
_TITLE_AND_URL = re.compile(
    r"(?:(?P<title>[^,]+), )?(?P<url>https?://(?:www\.|doi\.org/)?(?P<short_url>\S+))"
)


def render_measurements(smiles: str, settings: ServerSettings) -> str:
    """Return the HTML of a molecule's structure, followed by its measured peaks."""
    parse_structure(smiles)  # raises for text that cannot be drawn
    peaks = None
    if find_measurement_index(settings.edition, settings.data_dir):
        peaks = search(smiles, edition=settings.edition, data_dir=settings.data_dir).to_dict("records")
    return _render_fragment("measurements.html", smiles=smiles, peaks=peaks)


def render_neighbours(smiles: str, settings: ServerSettings) -> str:
    """Return the HTML of the most similar measured molecules, which is empty if no edition is built."""
    if not (measurement_index := find_measurement_index(settings.edition, settings.data_dir)):
        return ""
    similar_ions = find_similar_molecules(smiles, measurement_index, SIMILAR_MOLECULE_COUNT)
    neighbours = [ions.to_dict("records") for _, ions in similar_ions.groupby("skeleton", sort=False)]
    return _render_fragment("neighbours.html", neighbours=neighbours)


def render_citation(citation: str) -> Markup:
    """Return `citation` with its addresses as links. One that follows a title takes the title as its text."""
    links = [
        Markup('<a href="{}" target="_blank">{}</a>').format(
            match["url"], match["title"] or match["short_url"]
        )
        if (match := _TITLE_AND_URL.fullmatch(part))
        else Markup(urlize(part, target="_blank"))
        for part in citation.split(CITATION_SEPARATOR)
    ]
    return Markup(" ").join(links)


def _render_fragment(template: str, **context: Any) -> str:
    return render_page(
        "ccsbench.web",
        template,
        render_molecule=render_molecule_html,
        render_citation=render_citation,
        **context,
    )
