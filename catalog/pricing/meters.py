"""The one table of what can be counted, and in which unit its rates are stated."""

from typing import Literal

from msgspec import Struct


class Meter(Struct, frozen=True):
    name: str
    # A fee is the same at every tier, service and region unless the price says otherwise.
    kind: Literal["token", "fee", "unit"]
    unit: str
    per: int
    description: str


_TOKENS = {
    "input": "Prompt tokens that were neither read from a cache nor written to one",
    "output": "Generated tokens, with reasoning unless that has its own rate",
    "cache_read": "Prompt tokens read from a cache",
    "cache_write": "Prompt tokens written to a cache for the host's default lifetime",
    "cache_write_1h": "Prompt tokens written to a cache for one hour",
    "cache_write_12h": "Prompt tokens written to a cache for twelve hours",
    "cache_read_explicit": "Prompt tokens read from a cache that the caller created",
    "reasoning": "Reasoning tokens",
    "citation": "Citation tokens",
    "input_audio": "Audio tokens in the prompt",
    "output_audio": "Generated audio tokens",
    "cache_read_audio": "Audio tokens read from a cache",
    "cache_write_audio": "Audio tokens written to a cache",
    "input_image": "Image tokens in the prompt",
    "output_image": "Generated image tokens",
    "cache_read_image": "Image tokens read from a cache",
    "input_video": "Video tokens in the prompt",
    "output_video": "Generated video tokens",
}
_FEES = {
    "request": ("request", "A fee on every request"),
    "query": ("query", "A rerank or search query"),
    "message": ("message", "A text message"),
    "web_search": ("search", "A web search by the model"),
    "maps_search": ("search", "A map search by the model"),
    "x_search": ("search", "A search of X by the model"),
    "file_search": ("search", "A search of uploaded files by the model"),
    "code_session": ("session", "A code interpreter session"),
}
_UNITS = {
    "images_in": ("image", "Images sent"),
    "images_out": ("image", "Images generated"),
    "pixels_in": ("pixel", "Pixels sent"),
    "pixels_out": ("pixel", "Pixels generated"),
    "videos_out": ("video", "Videos generated"),
    "seconds": ("second", "Seconds of use"),
    "seconds_in": ("second", "Seconds of media sent"),
    "seconds_out": ("second", "Seconds of media generated"),
    "audio_seconds_in": ("second", "Seconds of audio sent"),
    "video_seconds_in": ("second", "Seconds of video sent"),
    "video_seconds_out": ("second", "Seconds of video generated"),
    "characters_in": ("character", "Characters sent"),
    "characters_out": ("character", "Characters generated"),
    "pages": ("page", "Pages read"),
    "annotated_pages": ("page", "Pages annotated"),
}

METERS: dict[str, Meter] = {
    **{name: Meter(name, "token", "token", 1_000_000, text) for name, text in _TOKENS.items()},
    **{name: Meter(name, "fee", unit, 1, text) for name, (unit, text) in _FEES.items()},
    **{name: Meter(name, "unit", unit, 1, text) for name, (unit, text) in _UNITS.items()},
}
