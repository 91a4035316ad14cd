"""From LiteLLM's keys and provider labels to hosts and models."""

import re
from functools import lru_cache

from msgspec import Struct

from catalog.pricing.errors import BadInput
from sources._collector import host_name
from sources._values import Row
from sources.litellm.fields import price_fields

# Labels that differ from models.dev's provider id. Any other label is the host's name.
_MAIN_LABELS = {
    "abliteration": "abliteration-ai",
    "aiml": "aimlapi",
    "amazon_nova": "nova",
    "bedrock": "amazon-bedrock",
    "bedrock_converse": "amazon-bedrock",
    "bigmodel": "zhipuai",
    "cloudflare": "cloudflare-workers-ai",
    "cohere_chat": "cohere",
    "dashscope": "alibaba",
    "fireworks_ai": "fireworks-ai",
    "friendliai": "friendli",
    "gemini": "google",
    "github_copilot": "github-copilot",
    "gmi": "gmicloud",
    "gradient_ai": "digitalocean",
    "hostinger_router": "hostinger-router",
    "huawei_maas": "huawei-maas",
    "moonshot": "moonshotai",
    "novita": "novita-ai",
    "nvidia_nim": "nvidia",
    "opencode_go": "opencode-go",
    "qwen_ai_platform": "alibaba-cn",
    "snowflake": "snowflake-cortex",
    "tencent": "tencent-tokenhub",
    "together_ai": "togetherai",
    "vercel_ai_gateway": "vercel",
    "vertex_ai": "google-vertex",
    "xiaomi_mimo": "xiaomi",
}
# Second doors to a host. Their rows count where the main label has none for the model.
_OTHER_LABELS = {
    "azure_ai": "azure",
    "azure_text": "azure",
    "bedrock_mantle": "amazon-bedrock",
    "codestral": "mistral",
    "fireworks_ai-embedding-models": "fireworks-ai",
    "qwencloud": "alibaba",
    "text-completion-codestral": "mistral",
    "text-completion-inception": "inception",
    "text-completion-openai": "openai",
}
# Where a key's prefix is not its label.
_PREFIXES = {
    "amazon_nova": "amazon-nova",
    "azure_text": "azure",
    "bedrock_converse": "bedrock",
    "cohere_chat": "cohere",
    "fireworks_ai-embedding-models": "fireworks_ai",
}
# The file's own example, price classes by parameter count, reserved capacity and wildcards.
_NOT_A_MODEL = re.compile(r"sample_spec$|(?:fireworks|together)-ai-|.*(?:-month-commitment/|\*)")
# `high/1024-x-1024/gpt-image-1` is the price of one size of image, and no caller sends it.
_SIZE = re.compile(r"((?:[a-z]+/)?(?:\d+|max)-x-(?:\d+|max)(?:/\w+-steps)?)/(.+)", re.ASCII)


class Place(Struct, gc=False):
    label: str
    host: str
    model: str
    main: bool
    size: str  # the variant that the row prices, if it is not the model's own row


def place_of(key: str, row: Row) -> Place | None:
    """None for a row that is not a model."""
    if _NOT_A_MODEL.match(key):
        return None
    label = row.get("litellm_provider")
    if not isinstance(label, str):
        if price_fields(row):
            raise BadInput("it has no litellm_provider")
        return None
    host, model, size = _host(label), without_prefix(key, label), ""
    if host == "perplexity" and "/" in model:
        host = "perplexity-agent"
    if "-x-" in model and (match := _SIZE.fullmatch(model)):
        size, model = match[1].replace("-x-", "x")[:60], match[2]
    return Place(label, host, model, label not in _OTHER_LABELS, size)


def without_prefix(key: str, label: str) -> str:
    prefix, slash, rest = key.partition("/")
    return rest if slash and prefix in (label, _PREFIXES.get(label), _family(label)) else key


@lru_cache(maxsize=1024)
def _host(label: str) -> str:
    return _MAIN_LABELS.get(_family(label)) or _OTHER_LABELS.get(label) or host_name(label)


def _family(label: str) -> str:
    return "vertex_ai" if label.startswith("vertex_ai-") else label
