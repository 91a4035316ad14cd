"""LiteLLM's providers: their names for our hosts, and where their calculators depart from the common one."""

# Hosts that LiteLLM calls by the same name. Hugging Face is absent, since LiteLLM prices it at 0 whatever the row.
_SAME_NAME = """
    ai21 aiand anthropic assemblyai aws_polly azure baseten black_forest_labs cerebras chutes clarifai clf_ai_gateway
    cognition cohere coralbricks cortecs darkbloom databricks deepgram deepinfra deepseek edenai elevenlabs empiriolabs
    eu_jev fal_ai featherless_ai gigachat gradium groq helicone heroku hyperbolic inception inferenceapis jina_ai kyma
    lambda_ai libertai lyceum meta meta_llama minimax mistral modelscope morph nace nano-gpt nebius nlp_cloud nscale oci
    openai openinfer openrouter ovhcloud parallel_ai parasail perplexity perplexity_orchestrator pinstripes poe prism
    publicai recraft refuseless reka replicate resetdata runwayml sagemaker sail sambanova sarvam scaledown scaleway
    scx-ai soniox stability streamlake synthetic tensormesh typesafe v0 vispark volcengine voyage wally wandb watsonx
    xai zai zerogpu zoom_ai
"""
PROVIDERS = {host: host for host in _SAME_NAME.split()} | {
    "abliteration-ai": "abliteration",
    "aimlapi": "aiml",
    "alibaba": "dashscope",
    "alibaba-cn": "qwen_ai_platform",
    "amazon-bedrock": "bedrock",
    "cloudflare-workers-ai": "cloudflare",
    "digitalocean": "gradient_ai",
    "fireworks-ai": "fireworks_ai",
    "friendli": "friendliai",
    "github-copilot": "github_copilot",
    "google": "gemini",
    "google-vertex": "vertex_ai",
    "hostinger-router": "hostinger_router",
    "huawei-maas": "huawei_maas",
    "moonshotai": "moonshot",
    "nova": "amazon_nova",
    "novita-ai": "novita",
    "nvidia": "nvidia_nim",
    "opencode-go": "opencode_go",
    "perplexity-agent": "perplexity",
    "snowflake-cortex": "snowflake",
    "tencent-tokenhub": "tencent",
    "togetherai": "together_ai",
    "vercel": "vercel_ai_gateway",
    "xiaomi": "xiaomi_mimo",
    "zhipuai": "bigmodel",
}
# Their keys have no prefix, and LiteLLM finds the provider of a bare name by them.
BARE_KEYS = frozenset({"anthropic", "openai"})
# LiteLLM asks the local server about these, and prices them at 0.
ALWAYS_FREE = frozenset({"huggingface", "lemonade", "ollama"})
# Meters that a provider's own calculator bills as ordinary tokens.
IGNORED = {
    "perplexity": ("cache_write", "cache_write_1h"),
    "xai": ("reasoning",),
    **dict.fromkeys(("dashscope", "qwencloud", "qwen_ai_platform"), ("input_audio", "output_audio")),
}


def provider_of(label: str) -> str:
    """The provider whose calculator reads a row with this `litellm_provider`."""
    return next((name for name in ("vertex_ai", "fireworks_ai") if label.startswith(name)), None) or (
        "bedrock" if label == "bedrock_converse" else label
    )
