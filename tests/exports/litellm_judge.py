"""The real LiteLLM in a process of its own. A line in is a cost map and some calls; a line out is their costs."""

import json
import os
import sys
from datetime import datetime
from unittest import mock

os.environ.update(
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    MODEL_COST_MAP_MIN_MODEL_COUNT="1",
    MODEL_COST_MAP_MAX_SHRINK_RATIO="0",
)


def stay_offline(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(f"LiteLLM tried {event} {arguments}", file=sys.stderr)
        os._exit(1)


sys.addaudithook(stay_offline)
answers, sys.stdout = sys.stdout, sys.stderr

import litellm  # noqa: E402
from litellm._internal_context import pinned_billing_time  # noqa: E402
from litellm.litellm_core_utils import model_cost_table  # noqa: E402
from litellm.litellm_core_utils.get_model_cost_map import ModelCostMapReloaded, install_model_cost_map  # noqa: E402
from litellm.types.utils import ImageObject, ImageUsage  # noqa: E402

litellm.suppress_debug_info = True
find_provider = litellm.get_llm_provider


def declared_provider(model, custom_llm_provider=None, **options):
    """Finding a provider also signs in to some, which pricing does not need."""
    provider = custom_llm_provider or model.partition("/")[0]
    if custom_llm_provider or provider in ("github_copilot", "chatgpt"):
        return model.removeprefix(f"{provider}/"), provider, None, None
    return find_provider(model, **options)


litellm.get_llm_provider = declared_provider


def usage_of(counts, call):
    """From the catalog's plain counts."""
    get = counts.get
    prompt = get("input", 0) + get("cache_read", 0) + get("cache_write", 0)
    details = {
        "cached_tokens": get("cache_read"),
        "cache_creation_tokens": get("cache_write"),
        "audio_tokens": get("input_audio"),
    }
    if hour := get("cache_write_1h"):
        details["cache_creation_token_details"] = {
            "ephemeral_1h_input_tokens": hour,
            "ephemeral_5m_input_tokens": counts["cache_write"] - hour,
        }
    return litellm.Usage(
        prompt_tokens=prompt,
        completion_tokens=get("output", 0),
        total_tokens=prompt + get("output", 0),
        prompt_tokens_details=details,
        completion_tokens_details={"reasoning_tokens": get("reasoning")},
        **call.get("usage_fields", {}),
    )


def cost(call):
    key, provider, counts, service = call["key"], call["provider"], call["usage"], call.get("service")
    named = {"model": key, "custom_llm_provider": provider} | call.get("options", {})
    if "output_image" in counts:
        tokens = {"input_tokens": counts["input"], "output_tokens": counts["output"]}
        details = {"text_tokens": counts["input"], "image_tokens": 0}
        usage = ImageUsage(**tokens, total_tokens=sum(tokens.values()), input_tokens_details=details)
        images = litellm.ImageResponse(data=[ImageObject(url="x")], usage=usage)
        return litellm.completion_cost(images, call_type="image_generation", **named)
    if "images_out" in counts:
        images = litellm.ImageResponse(data=[ImageObject(url="x")] * counts["images_out"])
        images.usage = None
        return litellm.completion_cost(images, call_type="image_generation", n=counts["images_out"], **named)
    if "seconds_out" in counts:
        video = {"usage": {"duration_seconds": counts["seconds_out"], "video_resolution": call.get("variant")}}
        return litellm.completion_cost(
            mock.Mock(usage=video["usage"], model=key, _hidden_params={}), call_type="create_video", **named
        )
    if "seconds_in" in counts:
        seconds = counts["seconds_in"]
        return sum(
            litellm.cost_per_token(call_type="transcription", audio_transcription_file_duration=seconds, **named)
        )
    if "characters_in" in counts:
        return sum(litellm.cost_per_token(call_type="speech", prompt_characters=counts["characters_in"], **named))
    if "query" in counts:
        return sum(litellm.cost_per_token(call_type="rerank", rerank_billed_units={"search_units": 1}, **named))
    response = litellm.ModelResponse(model=key.removeprefix(f"{provider}/"), usage=usage_of(counts, call))
    if service == "batch":
        return litellm.completion_cost(response, call_type="retrieve_batch", **named)
    return litellm.completion_cost(response, service_tier=service, **named)


def answer(call):
    if "providers" in call:
        return list(litellm.provider_list)
    try:
        with pinned_billing_time(datetime.fromisoformat(call["at"])):
            return litellm.get_model_info(call["key"], call["provider"])[call["ask"]] if "ask" in call else cost(call)
    except Exception as error:
        return f"{type(error).__name__}: {str(error)[:100]}"


for line in sys.stdin:
    job = json.loads(line)
    with mock.patch.object(model_cost_table, "time", wraps=model_cost_table.time) as clock:
        clock.time = datetime.fromisoformat(job["now"]).timestamp  # when scheduled prices fall due
        installed = install_model_cost_map(job["map"].encode())
        assert isinstance(installed, ModelCostMapReloaded), installed
        print(json.dumps([answer(call) for call in job["calls"]]), file=answers, flush=True)
