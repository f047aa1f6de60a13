"""The scripts and style sheet for tables and plots: an installed library, followed by its shared defaults.

DataTables comes from the package `itables`, and plotly.js from `plotly`. Neither package is imported.
"""

from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

# Asset name -> the distribution and the path of its library.
_LIBRARY_FILES = {
    "tables.css": ("itables", "itables/html/dt_bundle.css"),
    "tables.js": ("itables", "itables/html/dt_bundle.js"),
    "plots.js": ("plotly", "plotly/package_data/plotly.min.js"),
}
ASSET_NAMES = tuple(_LIBRARY_FILES)


@cache
def read_asset(name: str) -> str:
    """Return the content of the asset `name`, which is one of `ASSET_NAMES`."""
    distribution_name, path = _LIBRARY_FILES[name]
    library = Path(str(distribution(distribution_name).locate_file(path))).read_text(encoding="utf-8")
    if name == "tables.js":
        # A page opened from a file cannot import a module by its path, so tables.js imports it from a string.
        library = f"const DATATABLES_SOURCE = {htmlsafe_json_dumps(library)};"
    return f"{library}\n{(files('ccsbench.html') / 'static' / name).read_text(encoding='utf-8')}"


def render_inline_table_assets() -> Markup:
    """Return `tables.css` and `tables.js` as inline elements, for a page that must be a single file."""
    style, script = Markup(read_asset("tables.css")), Markup(read_asset("tables.js"))
    return Markup("<style>{}</style>\n<script>{}</script>").format(style, script)
