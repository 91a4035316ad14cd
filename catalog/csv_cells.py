"""Text that stays text when a spreadsheet opens a CSV file."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def safe_cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    risky = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky else text
