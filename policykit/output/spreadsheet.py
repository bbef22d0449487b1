"""Cells of a CSV file that a spreadsheet will open."""

from policykit.output.style import printable


def inert(value: str) -> str:
    """A spreadsheet would run a cell that starts with one of these as a formula."""
    text = printable(value).strip()
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
