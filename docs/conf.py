"""Build the manual with `sphinx-build -W docs site/manual`. Both references come from the code."""

import typer
from sphinx.util.docutils import SphinxDirective

import ccsbench
from ccsbench.cli.main import app, register_plugins

project, release = "CCSBench", ccsbench.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"


def iter_command_pages(command, context):
    """Yield the --help of a command, or of each of its subcommands, as Markdown."""
    if not hasattr(command, "commands"):
        yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from iter_command_pages(child, child.context_class(child, parent=context, info_name=name))


class CommandReferenceDirective(SphinxDirective):
    """The `commands` directive, which inserts the command-line reference."""

    def run(self):
        register_plugins()
        root = typer.main.get_command(app)
        context = root.context_class(root, info_name="ccsbench", terminal_width=90, max_content_width=90)
        return self.parse_text_to_nodes(
            "\n".join(iter_command_pages(root, context)), allow_section_headings=True
        )


def setup(sphinx):
    sphinx.add_directive("commands", CommandReferenceDirective)
