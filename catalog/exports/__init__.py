"""The approved prices in other tools' formats. Pure: a snapshot and a time in, bytes out."""

MEDIA_TYPES = {"litellm": "application/json", "genai-prices": "application/json", "csv": "text/csv"}
