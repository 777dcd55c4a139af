"""What a package needs for its subcommands to behave like ours.

It registers a `click.Command` under the entry-point group `sparse_select.commands`.
"""

from ._cli.options import json_option
from ._cli.output import output_option, require_new_files, write_table
from ._cli.plot import plot_option, save_figure
from ._cli.report import print_json, print_table
from ._common.extras import import_extra
from ._common.files import atomic_writer
from ._common.memory import require_memory
from ._common.text import printable

__all__ = [
    "atomic_writer",
    "import_extra",
    "json_option",
    "output_option",
    "plot_option",
    "print_json",
    "print_table",
    "printable",
    "require_memory",
    "require_new_files",
    "save_figure",
    "write_table",
]
