"""Whether the catalog can be trusted today. It can be stale while every request succeeds."""
