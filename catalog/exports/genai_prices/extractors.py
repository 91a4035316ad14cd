"""Where `extract_usage` finds the counts in a response.

The client's `input_tokens` and `output_tokens` are totals, and it adds up all paths that lead to one count. So a
field that a provider counts apart is listed twice: under its own count, and under the total.
"""

from typing import Any

from catalog.usage.hosts import DEFAULT, RULES

Paths = dict[str, str]  # count, then its paths with spaces between them. `!` marks one that must be there.

_CHAT: Paths = {
    "input_tokens": "!prompt_tokens",
    "output_tokens": "!completion_tokens",
    "cache_read_tokens": "prompt_tokens_details.cached_tokens",
    "cache_write_tokens": "prompt_tokens_details.cache_write_tokens",
    "output_reasoning_tokens": "completion_tokens_details.reasoning_tokens",
    "input_audio_tokens": "prompt_tokens_details.audio_tokens",
    "output_audio_tokens": "completion_tokens_details.audio_tokens",
    "output_image_tokens": "completion_tokens_details.image_tokens",
}
_RESPONSES: Paths = {
    "input_tokens": "!input_tokens",
    "output_tokens": "!output_tokens",
    "cache_read_tokens": "input_tokens_details.cached_tokens",
    "cache_write_tokens": "input_tokens_details.cache_write_tokens",
    "output_reasoning_tokens": "output_tokens_details.reasoning_tokens",
}
_REALTIME: Paths = {
    "input_tokens": "!input_tokens",
    "output_tokens": "!output_tokens",
    "cache_read_tokens": "input_token_details.cached_tokens",
    "input_audio_tokens": "input_token_details.audio_tokens",
    "input_image_tokens": "input_token_details.image_tokens",
    "cache_audio_read_tokens": "input_token_details.cached_tokens_details.audio_tokens",
    "cache_image_read_tokens": "input_token_details.cached_tokens_details.image_tokens",
    "output_audio_tokens": "output_token_details.audio_tokens",
}
_IMAGES: Paths = {
    "input_tokens": "!input_tokens",
    "output_tokens": "!output_tokens",
    "input_image_tokens": "input_tokens_details.image_tokens",
    "output_image_tokens": "output_tokens",
}
_ANTHROPIC: Paths = {
    "input_tokens": "!input_tokens cache_read_input_tokens cache_creation_input_tokens",
    "output_tokens": "!output_tokens",
    "cache_read_tokens": "cache_read_input_tokens",
    "cache_write_tokens": "cache_creation_input_tokens",
    "cache_write_1h_tokens": "cache_creation.ephemeral_1h_input_tokens",
    "output_reasoning_tokens": "output_tokens_details.thinking_tokens",
    "web_searches": "server_tool_use.web_search_requests",
}
# A compaction is billed, but is missing from the top-level counts.
_COMPACTED = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")
_ANTHROPIC |= {
    count: " ".join([paths, *(f"iterations.type=compaction.{path.lstrip('!')}" for path in paths.split())])
    for count, paths in _ANTHROPIC.items()
    if count in _COMPACTED
}
_CONVERSE: Paths = {
    "input_tokens": "!inputTokens cacheReadInputTokens cacheWriteInputTokens",
    "output_tokens": "!outputTokens",
    "cache_read_tokens": "cacheReadInputTokens",
    "cache_write_tokens": "cacheWriteInputTokens",
    "cache_write_1h_tokens": "cacheDetails.ttl=1h.inputTokens",
}
_GEMINI: Paths = {
    "input_tokens": "promptTokenCount toolUsePromptTokenCount",
    "output_tokens": "candidatesTokenCount thoughtsTokenCount",
    "cache_read_tokens": "cachedContentTokenCount",
    "output_reasoning_tokens": "thoughtsTokenCount",
    **{
        count.format(medium): f"{details}.modality={medium.upper()}.tokenCount"
        for medium in ("audio", "image", "video")
        for count, details in (
            ("input_{}_tokens", "promptTokensDetails"),
            ("cache_{}_read_tokens", "cacheTokensDetails"),
            ("output_{}_tokens", "candidatesTokensDetails"),
        )
    },
}
_COHERE: Paths = {"input_tokens": "input_tokens", "output_tokens": "output_tokens", "rerank_searches": "search_units"}
_XAI_TOOLS: Paths = {
    "web_searches": "server_side_tool_usage_details.web_search_calls",
    "social_searches": "server_side_tool_usage_details.x_search_calls",
    "storage_searches": "server_side_tool_usage_details.file_search_calls",
}
# Further paths in a host's chat completions.
_CHAT_EXTRAS: dict[str, Paths] = {
    "cortecs": {
        "cache_write_1h_tokens": "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens"
    },
    "huggingface": {"cache_read_tokens": "cached_tokens"},
    "mistral": {"cache_read_tokens": "num_cached_tokens", "input_tokens": "prompt_tokens_details.audio_tokens"},
    "openrouter": {"web_searches": "server_tool_use_details.web_search_requests"},
    "perplexity": {
        "output_tokens": "reasoning_tokens citation_tokens",
        "output_reasoning_tokens": "reasoning_tokens",
        "output_citation_tokens": "citation_tokens",
    },
    "requesty": {
        "cache_write_tokens": "prompt_tokens_details.caching_tokens",
        "cache_write_1h_tokens": "prompt_tokens_details.caching_token_details.caching_1h_tokens",
    },
}
_GOOGLE = {"default": ("usageMetadata", _GEMINI), "anthropic": ("usage", _ANTHROPIC)}
_OPENAI = {"realtime": ("response.usage", _REALTIME), "images": ("usage", _IMAGES)}
# By host and `api_flavor`: the root of the usage, and the paths from there.
_FLAVORS: dict[str, dict[str, tuple[str, Paths]]] = {
    "amazon-bedrock": {"default": ("usage", _CONVERSE), "anthropic": ("usage", _ANTHROPIC)},
    "anthropic": {"default": ("usage", _ANTHROPIC), "anthropic": ("usage", _ANTHROPIC)},
    "azure": _OPENAI | {"anthropic": ("usage", _ANTHROPIC)},
    "baseten": {"anthropic": ("usage", _ANTHROPIC)},
    "cloudflare-workers-ai": {"default": ("result.usage", _CHAT)},
    "cohere": {"default": ("usage.billed_units", _COHERE), "embeddings": ("meta.billed_units", _COHERE)},
    "google": _GOOGLE,
    "google-vertex": _GOOGLE,
    "google-vertex-anthropic": {"default": ("usage", _ANTHROPIC), "anthropic": ("usage", _ANTHROPIC)},
    "minimax": {"default": ("usage", _ANTHROPIC), "anthropic": ("usage", _ANTHROPIC)},
    "mistral": {"ocr": ("usage_info", {"input_document_pages": "!pages_processed"})},
    "openai": _OPENAI,
    "typesafe": {"default": ("usage", _RESPONSES)},
    "xai": {"responses": ("usage", _RESPONSES | _XAI_TOOLS)},
}


def extractors(host: str) -> list[dict[str, Any]]:
    """Every host speaks OpenAI's shapes, besides any of its own."""
    extras = _CHAT_EXTRAS.get(host, {})
    if RULES.get(host, DEFAULT).reasoning == "in_total":
        extras = extras | {"output_tokens": _CHAT["output_reasoning_tokens"]}
    chat = _CHAT | {count: f"{_CHAT.get(count, '')} {paths}" for count, paths in extras.items()}
    flavors = {
        "default": ("usage", chat),
        "chat": ("usage", chat),
        "responses": ("usage", _RESPONSES),
        "embeddings": ("usage", {"input_tokens": "!prompt_tokens"}),
    } | _FLAVORS.get(host, {})
    return [
        {
            "api_flavor": flavor,
            "root": root.split("."),
            "model_path": "modelVersion" if counts is _GEMINI else [*root.split(".usage")[:-1], "model"],
            "mappings": [_mapping(count, path) for count, paths in counts.items() for path in paths.split()],
        }
        for flavor, (root, counts) in flavors.items()
    ]


def _mapping(count: str, path: str) -> dict[str, Any]:
    steps: list[Any] = []
    for step in path.lstrip("!").split("."):
        field, is_search, value = step.partition("=")
        steps.append({"type": "array-match", "field": field, "match": {"equals": value}} if is_search else step)
    return {"path": steps, "dest": count, "required": path.startswith("!")}
