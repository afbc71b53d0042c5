"""Tables in the terminal, for the commands that write no report."""

from rich.console import Console
from rich.table import Table


def print_table(table: Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    # Left to print by itself, rich answers a closed pipe with the status of a failed job.
    with console.capture() as captured:
        console.print(table)
    print(captured.get(), end="")
