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

_VERSIONED_NAME = re.compile(r"[a-z]{2}.*\d|^o\d")
_SEPARATORS = re.compile(r"[._ ]")


def tier_start(host: str, size: int) -> int:
    """`context_from` for a tier that a list describes only by its round size, as in "above 200k"."""
    return size if host in _INCLUSIVE_TIERS else size + 1


def link(model: str) -> str:
    """The name under which one model is recognised across hosts. It never prices a call."""
    owner, *parts = model.lower().split("/")
    # In `fal-ai/flux/dev/edit` the last part is a mode that many models have, not the model.
    name = "-".join(parts) if len(parts) > 1 and not _VERSIONED_NAME.search(parts[-1]) else [owner, *parts][-1]
    return _SEPARATORS.sub("-", name)
