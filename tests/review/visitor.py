"""Small catalogs, and a reviewer who reads pages and sends their forms over plain HTTP."""

import re
from html import unescape

import httpx

from tests.harness import TRUSTED, models_dev


def cost(input, output=10, **more):
    return {"input": input, "output": output, **more}


def litellm(**models):
    """OpenAI's models, in that source's format."""
    return {
        model: {
            "litellm_provider": "openai",
            "mode": "chat",
            **{f"{meter}_cost_per_token": float(f"{amount}e-6") for meter, amount in rates.items()},
        }
        for model, rates in models.items()
    }


def with_change(catalog):
    """acme/m is approved at 2, and 4 is proposed."""
    catalog.sync("2026-01-01", models_dev(acme={"m": cost(2)}), "--approve", TRUSTED)
    catalog.sync("2026-02-01", models_dev(acme={"m": cost(4)}))


def with_conflict(catalog):
    """Two lists disagree about openai/m, and LiteLLM's 3 leads."""
    catalog.sync("2026-01-01", models_dev(openai={"m": cost(2)}))
    catalog.sync("2026-01-02", litellm(m=cost(3)), source="litellm")


def open_ids(api, **query):
    return {item["model"]: item["id"] for item in api.get("/v1/proposals", params=query).json()["items"]}


def served(api, name, **query):
    """The input rate, or why there is none."""
    answer = api.get(f"/v1/prices/{name}", params=query).json()
    return answer["rates"]["input"] if "rates" in answer else answer["reason"]


def text(answer):
    """What a page says, without its markup."""
    main = answer.text.partition("<main")[2].replace("<wbr>", "")
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</?(span|b|strong|q|time)\b[^>]*>", "", main))).split())


def values(answer, name):
    return [unescape(value) for value in re.findall(f'name="{name}" value="([^"]*)"', answer.text)]


def counted(answer):
    """The fields with which a page's bulk form names what it counted."""
    return {name: found[0] for name in ("up_to", "to_approve", "to_reject") if (found := values(answer, name))}


class Visitor(httpx.Client):
    def __init__(self, api):
        headers = {"Accept": "text/html"}
        super().__init__(base_url=api.base_url, headers=headers, follow_redirects=True, timeout=60, trust_env=False)
        self.api = api

    def sign_in(self, token, **fields):
        csrf = values(self.get("/sign-in"), "csrf")[0]
        answer = self.post("/sign-in", data={"csrf": csrf, "token": token, **fields})
        self.csrf = values(answer, "csrf")[0]
        return answer

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf, **fields})


def visit(catalog, name="reviewer-a", role="reviewer", api=None):
    """A signed-in visitor of a new server, or of `api`'s."""
    visitor = Visitor(api or catalog.serve())
    catalog.callback(visitor.close)
    visitor.sign_in(catalog.token(name, role))
    return visitor
