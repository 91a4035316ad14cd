"""One module per source: how to fetch it, and a pure parser from bytes to quotes."""
