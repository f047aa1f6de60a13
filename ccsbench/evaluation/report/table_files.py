"""Render text tables as Markdown or LaTeX, for a README or a paper."""

import re
from collections.abc import Iterable, Sequence

from ccsbench.evaluation.report.text import TextTable
from ccsbench.utils.files import PathLike, write_text
from ccsbench.utils.output_validation import infer_format_from_suffix, validate_output_path

# An underscore inside a word is not emphasis in Markdown.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "%_&#${}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "–": "--"}
    | {"±": r"$\pm$", "÷": r"$\div$", "Å": r"\AA{}", "²": "$^2$", "ρ": r"$\rho$", "τ": r"$\tau$"}
)


def escape_markdown(text: str) -> str:
    """Return `text` as one line that Markdown renders literally."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def render_markdown_table(table: TextTable) -> str:
    alignments = ["---" if is_text else "--:" for is_text in table.is_text_column]
    header, *rows = (list(map(escape_markdown, row)) for row in (table.header, *table.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, alignments, *rows))


def render_latex_table(table: TextTable) -> str:
    """Return a `tabular` environment that needs no package."""
    alignments = "".join("l" if is_text else "r" for is_text in table.is_text_column)
    header, *rows = (
        " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    )
    lines = [rf"\begin{{tabular}}{{{alignments}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}"])


def validate_table_path(path: PathLike | None, inputs: Iterable[object] = ()) -> None:
    """Raise `OutputError` unless `path` is None, or a Markdown or LaTeX file that is not among `inputs`."""
    if path is not None:
        validate_output_path(path, "a table", (".md", ".tex"), inputs)


def write_table_file(path: PathLike, blocks: Sequence[TextTable | str]) -> None:
    """Write tables and the text around them in the format of the suffix of `path`. Empty text is skipped."""
    is_latex = infer_format_from_suffix(path) == ".tex"
    render_table = render_latex_table if is_latex else render_markdown_table
    render_text = _render_latex_comment if is_latex else escape_markdown
    texts = [
        render_text(block) if isinstance(block, str) else render_table(block) for block in blocks if block
    ]
    write_text(path, "\n\n".join(texts) + "\n")


def _render_latex_comment(text: str) -> str:
    return f"% {' '.join(text.split())}"
