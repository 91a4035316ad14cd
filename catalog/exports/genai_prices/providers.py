"""How callers of genai-prices name a host: by an id, by the API's address, or by the model alone."""

from collections.abc import Container
from typing import Any

from catalog.exports.genai_prices.extractors import extractors

# The client's id for a host, then other spellings that frameworks pass.
_IDS = {
    "alibaba": ("alibaba", "dashscope"),
    "amazon-bedrock": ("aws", "bedrock", "aws.bedrock", "aws_bedrock", "bedrock_converse", "amazon"),
    "azure": ("azure", "azure_ai", "azure.ai.openai", "azure.ai.inference"),
    "cloudflare-workers-ai": ("cloudflare",),
    "cohere": ("cohere", "cohere_chat"),
    "fireworks-ai": ("fireworks", "fireworks_ai"),
    "github-copilot": ("github-copilot", "github_copilot", "copilot"),
    "google": ("google", "gemini", "google-gla", "gcp.gemini", "gcp.gen_ai", "google_genai"),
    "google-vertex": ("google-vertex", "google-cloud", "vertex", "vertex_ai", "vertexai", "gcp.vertex_ai"),
    "mistral": ("mistral", "mistral_ai", "mistralai"),
    "moonshotai": ("moonshotai", "moonshot"),
    "novita-ai": ("novita",),
    "openai": ("openai", "openai-chat", "openai-responses"),
    "togetherai": ("together", "together-ai", "together_ai"),
    "voyage": ("voyageai",),
    "xai": ("x-ai", "x_ai", "grok"),
}
# `*` is one label of the name.
_DOMAINS = {
    "alibaba": "dashscope-intl.aliyuncs.com",
    "alibaba-cn": "dashscope.aliyuncs.com",
    "amazon-bedrock": "bedrock-runtime.*.amazonaws.com",
    "anthropic": "api.anthropic.com",
    "arcee": "api.arcee.ai",
    "azure": "*.openai.azure.com *.cognitiveservices.azure.com *.services.ai.azure.com *.azure-api.net",
    "baseten": "inference.baseten.co",
    "cerebras": "api.cerebras.ai",
    "cloudflare-workers-ai": "api.cloudflare.com",
    "cohere": "api.cohere.com api.cohere.ai",
    "cortecs": "api.cortecs.ai",
    "databricks": "*.cloud.databricks.com *.*.azuredatabricks.net *.*.gcp.databricks.com",
    "deepinfra": "api.deepinfra.com",
    "deepseek": "api.deepseek.com",
    "doubleword": "api.doubleword.ai",
    "elevenlabs": "api.elevenlabs.io",
    "fireworks-ai": "api.fireworks.ai",
    "github-copilot": "api.githubcopilot.com",
    "google": "generativelanguage.googleapis.com",
    "google-vertex": "aiplatform.googleapis.com *-aiplatform.googleapis.com",
    "groq": "api.groq.com",
    "huggingface": "router.huggingface.co/v1",
    "meta": "api.meta.ai",
    "minimax": "api.minimax.io",
    "minimax-cn": "api.minimaxi.com",
    "mistral": "api.mistral.ai",
    "modal": "*.modal.run *.modal.direct",
    "moonshotai": "api.moonshot.ai",
    "moonshotai-cn": "api.moonshot.cn",
    "novita-ai": "api.novita.ai",
    "openai": "api.openai.com",
    "openrouter": "openrouter.ai api.openrouter.ai",
    "ovhcloud": "oai.endpoints.kepler.ai.cloud.ovh.net",
    "perplexity": "api.perplexity.ai",
    "requesty": "router.requesty.ai",
    "togetherai": "api.together.xyz api.together.ai",
    "typesafe": "api.typesafe.ai",
    "voyage": "api.voyageai.com",
    "xai": "api.x.ai",
    "zai": "api.z.ai",
    "zhipuai": "open.bigmodel.cn",
}
# A model without a provider means its maker's own API. This only picks the host: the model must still match exactly.
_MODELS = {
    "anthropic": "claude",
    "cloudflare-workers-ai": "@cf/",
    "cohere": "command-",
    "databricks": "databricks-",
    "deepseek": "deepseek",
    "elevenlabs": "eleven_",
    "fireworks-ai": "accounts/fireworks/",
    "google": "gemini",
    "meta": "muse-",
    "minimax": "minimax-",
    "mistral": "mistral ministral magistral codestral devstral mixtral pixtral voxtral open-mi labs-",
    "moonshotai": "kimi moonshot",
    "openai": "gpt- chatgpt- o1 o3 o4 text-embedding- whisper-1 tts-1",
    "perplexity": "sonar pplx-",
    "typesafe": "jev-",
    "voyage": "voyage-",
    "xai": "grok",
    "zhipuai": "glm-",
}


def provider(host: str, hosts: Container[str]) -> dict[str, Any]:
    """Everything but its models. A spelling that is another of `hosts` stays that host's."""
    first, *others = dict.fromkeys(name for name in (*_IDS.get(host, ()), host) if name == host or name not in hosts)
    domains = _DOMAINS.get(host, "").replace(".", r"\.").replace("*", "[^./]+").replace(" ", "|")
    found: dict[str, Any] = {
        "id": first,
        "name": host,
        "api_pattern": f"https://(?:{domains})(?:[:/?#]|$)" if domains else "(?!)",
    }
    if others:
        found["provider_match"] = {"or": [{"equals": name} for name in others]}
    if host in _MODELS:
        found["model_match"] = {"or": [{"starts_with": start} for start in _MODELS[host].split()]}
    return found | {"extractors": extractors(host)}
