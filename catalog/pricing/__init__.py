"""Pure types and rules: meters, prices, timelines, exchange rates and the in-memory snapshot."""
