"""Reading and writing of users' tables and structure files."""

from ccsbench.io.readers import TableSource, convert_to_frame, read_chunks, read_sheets, read_table
from ccsbench.io.table import Table, normalize_header
from ccsbench.io.writers import format_delimited_text, write_table

__all__ = [
    "Table",
    "TableSource",
    "convert_to_frame",
    "format_delimited_text",
    "normalize_header",
    "read_chunks",
    "read_sheets",
    "read_table",
    "write_table",
]
