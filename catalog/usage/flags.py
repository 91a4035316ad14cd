"""What a cost's flags mean."""

# Each of these makes a cost `estimated`.
ASSUMPTIONS = {
    "cache_rate_missing": "A cache rate is missing, so the plain write rate or the input rate was used.",
    "audio_rate_missing": "An audio rate is missing, so the rate for text was used.",
    "cache_lifetime_unknown": "The response does not say how long the cache lives; the default lifetime was billed.",
    "variant_unknown": "The rate depends on a size that is not known; the plain rate was used, or else the dearest.",
    "region_unknown": "The price has no rates for this region, so the global ones were used.",
    "upstream_unknown": "No approved upstream is known to have served the call, so the listed price was used.",
    "upstream_ambiguous": "Several upstreams of this provider could have served the call; the dearest was used.",
    "backdated": "A reviewer dated this price before any source had it.",
    "disputed": "A change of this price awaits review.",
    "no_date": "Neither the record nor its response has a date, so today's price was used.",
    "zero_prompt": "The response counts no prompt tokens, which may be false.",
    "count_missing": "The response lacks its input or its output count.",
    "total_mismatch": "The counts do not add up to the response's own total.",
    "reasoning_added": "The total shows reasoning to lie outside the output count, so it was added.",
    "reasoning_exceeds_output": "The reasoning count is larger than the output that includes it, and was dropped.",
    "cache_exceeds_prompt": "The cache counts are larger than the prompt that includes them.",
    "cache_count_unreliable": "This host is known to miscount cached tokens for this model.",
    "cache_split_mismatch": "The cache writes by lifetime do not add up to their total, and were dropped.",
    "media_exceeds_total": "Audio, image or video tokens outnumber the count that includes them.",
    "media_billing_uncertain": "Audio or image tokens are counted apart from the prompt, and may be billed otherwise.",
    "search_tokens_uncertain": "Tool-use tokens were billed as input, though those of a search may be free.",
    "search_assumed": "This model searches on every call, so one search was billed.",
    "tool_fees_unknown": "A hosted tool ran whose fee cannot be worked out from the response. It is not included.",
    "iterations_uncertain": "The iterations do not add up to the top-level counts; declined attempts are not included.",
}
# These leave the status as it is.
NOTES = {
    "reported_differs": "The provider's own figure differs from the total by more than 0.1% and its rounding.",
    "reported_unreadable": "The provider's own figure is not an amount, and was dropped.",
    "service_differs": "The response names another service tier than the one given, and was believed.",
    "model_differs": "The response names another model of the catalog than the one given, which was used.",
    "modalities_incomplete": "The prompt's tokens by modality do not add up to its count; the rest is taken as text.",
    "unlisted": "No source listed this price any more at that date.",
}
FLAGS = ASSUMPTIONS | NOTES
