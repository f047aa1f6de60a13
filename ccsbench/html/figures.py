"""Plots and chemical structures as self-contained HTML images."""

import base64
import io

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The Okabe-Ito palette, which colour-blind readers can distinguish.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")


def create_axes(x_label: str, y_label: str, size: tuple[float, float] = (5.6, 3.8)) -> Axes:
    """Return the axes of a new figure in the shared style. `size` is in inches."""
    axes = Figure(figsize=size, layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def render_figure_html(axes: Axes, description: str) -> Markup:
    """Return the figure as an `<img>` element. Pass `rasterized=True` to large scatters to keep it small."""
    svg_buffer = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(svg_buffer, format="svg", dpi=150, metadata={"Date": None})
    return _render_svg_html(svg_buffer.getvalue(), description)


def render_molecule_html(smiles: str, size: tuple[int, int] = (280, 160)) -> Markup:
    """Return a 2D depiction of the molecule as an `<img>` element. `size` is in pixels."""
    from rdkit import Chem
    from rdkit.Chem.Draw import rdMolDraw2D

    drawer = rdMolDraw2D.MolDraw2DSVG(*size)
    rdMolDraw2D.PrepareAndDrawMolecule(drawer, Chem.MolFromSmiles(smiles))
    drawer.FinishDrawing()
    return _render_svg_html(drawer.GetDrawingText().encode(), smiles)


def _render_svg_html(svg: bytes, description: str) -> Markup:
    data_uri = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    return Markup('<img src="{}" alt="{}">').format(data_uri, description)
