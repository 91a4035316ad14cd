"""Facts about hosts that more than one source or rule needs."""

import re

# Hosts whose higher tier starts at the stated size, not above it.
_INCLUSIVE_TIERS = frozenset({"xai"})

# Makers that sell their own models, with the prefix under which OpenRouter lists those.
MAKERS = {
    "alibaba": "qwen",
    "anthropic": "anthropic",
    "cohere": "cohere",
    "deepseek": "deepseek",
    "google": "google",
    "inception": "inception",
    "meta": "meta",
    "minimax": "minimax",
    "mistral": "mistralai",
    "moonshotai": "moonshotai",
    "nova": "amazon",
    "openai": "openai",
    "perplexity": "perplexity",
    "upstage": "upstage",
    "xai": "x-ai",
    "xiaomi": "xiaomi",
    "zai": "z-ai",
}
LARGEST_MAKERS = frozenset({"anthropic", "deepseek", "google", "openai", "xai"})

_SEPARATORS = re.compile(r"[._ ]")


def tier_start(host: str, size: int) -> int:
    """`context_from` for a tier that a list describes only by its round size, as in "above 200k"."""
    return size if host in _INCLUSIVE_TIERS else size + 1


def link(model: str) -> str:
    """The name under which one model is recognised across hosts. It never prices a call."""
    return _SEPARATORS.sub("-", model.rpartition("/")[2].lower())
