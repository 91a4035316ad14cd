"""Where a host departs from its dialect. A host that is not listed follows the dialect."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct


class Rules(Struct, frozen=True):
    # Where chat completions count reasoning. The response's total overrules this, with a flag.
    reasoning: Literal["in_output", "in_total", "apart", "only_in_total"] = "in_output"
    audio_outside_prompt: bool = False
    services: dict[str, str] = {}  # the host's word for a service tier, and the catalog's
    router: bool = False  # its listed price is only that of one upstream
    upstream_in_model: bool = False  # the response's model reads `upstream/model`
    upstream_dropped: bool = False  # the request's id names an upstream, and the response's model does not

    # The reported `usage.cost`.
    cost_currency: str = "USD"
    cost_unit: Decimal = Decimal(1)
    cost_rounding: Decimal = Decimal(0)  # how far the host's own rounding can move it
    zero_ticks_are_real: bool = False  # resellers of xAI's models send 0 as a placeholder

    # Each of these holds for the models whose id starts with one of its prefixes.
    writes_overlap: tuple[str, ...] = ()  # a cache write is a storage fee on tokens that are billed already
    unreliable_cache: tuple[str, ...] = ()
    always_searches: tuple[str, ...] = ()
    hidden_tools: tuple[str, ...] = ()
    search_per_prompt: tuple[str, ...] = ()  # one fee, however many queries were made


_FAST = {"fast": "priority"}
_GRPC = {"service_tier_default": "standard", "service_tier_priority": "priority"}
_GOOGLE = Rules(reasoning="only_in_total", search_per_prompt=("gemini-1", "gemini-2"))

DEFAULT = Rules()
RULES = {
    "azure": Rules(services=_FAST, unreliable_cache=("grok",)),
    "cortecs": Rules(router=True, cost_currency="EUR", cost_unit=Decimal("1e-6"), cost_rounding=Decimal("2e-6")),
    "eurouter": Rules(router=True, upstream_in_model=True),
    "google": _GOOGLE,
    "google-vertex": _GOOGLE,
    "groq": Rules(hidden_tools=("groq/compound", "compound")),
    "mistral": Rules(audio_outside_prompt=True),
    "openai": Rules(services=_FAST, always_searches=("gpt-4o-search", "gpt-4o-mini-search", "gpt-5-search")),
    "openrouter": Rules(router=True, writes_overlap=("google/gemini",), always_searches=("perplexity/",)),
    "perplexity": Rules(reasoning="apart", cost_rounding=Decimal("1e-5")),
    "requesty": Rules(upstream_dropped=True),
    "xai": Rules(reasoning="in_total", services=_GRPC, zero_ticks_are_real=True),
}
