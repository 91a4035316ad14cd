"""genai-prices behind FastAPI, written as its users would, with the same two routes."""

from datetime import UTC, datetime
from typing import Any

import genai_prices
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
HOSTS = {"amazon-bedrock": "aws", "google-vertex": "google", "xai": "x-ai", "togetherai": "together"}


class Call(BaseModel):
    host: str
    at: datetime
    flavour: str
    response: dict[str, Any]


@app.get("/v1/prices/{host}/{model:path}")
async def price(host: str, model: str, at: datetime, context: int = 0) -> dict[str, Any]:
    usage, when = genai_prices.Usage(input_tokens=context), at.replace(tzinfo=UTC)
    found = genai_prices.calc_price(usage, model, provider_id=HOSTS.get(host, host), genai_request_timestamp=when)
    rates = {name: getattr(found.model_price, f"{name}_mtok", None) for name in ("input", "output", "cache_read")}
    return {
        "host": host,
        "model": found.model.id,
        "rates": {name: str(getattr(r, "base", r)) for name, r in rates.items()},
    }


@app.post("/v1/cost")
async def cost(call: Call) -> dict[str, Any]:
    host = HOSTS.get(call.host, call.host)
    found = genai_prices.extract_usage(call.response, provider_id=host, api_flavor=call.flavour)
    priced = found.calc_price(genai_request_timestamp=call.at.replace(tzinfo=UTC))
    return {"model": priced.model.id, "total": str(priced.total_price), "input": str(priced.input_price)}
