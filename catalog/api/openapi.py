"""What Litestar cannot infer for the OpenAPI document."""

from dataclasses import dataclass
from decimal import Decimal
from importlib.metadata import version
from typing import Any

import msgspec
from litestar.openapi import OpenAPIConfig, ResponseSpec
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, OpenAPIType, Operation, Schema, SecurityScheme
from litestar.plugins import OpenAPISchemaPlugin
from litestar.typing import FieldDefinition

from catalog.api.problems import MEDIA_TYPE, Problem

_ERRORS = {
    400: "The request is malformed",
    401: "A token is needed",
    403: "The token may only read",
    404: "There is no such thing, or no price for it",
    409: "The catalog has moved on",
    413: "The body is too large",
    503: "The database is not available",
}
PROBLEMS = {
    status: ResponseSpec(Problem, description=text, media_type=MEDIA_TYPE, generate_examples=False)
    for status, text in _ERRORS.items()
}


def config() -> OpenAPIConfig:
    return OpenAPIConfig(
        title="Model price catalog",
        version=version("model-price-catalog"),
        description="Reviewed, dated prices of AI models. Amounts are plain decimal strings.",
        use_handler_docstrings=True,
        render_plugins=[JsonRenderPlugin()],  # the viewers all load their scripts from elsewhere
        components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
        security=[{"token": []}],
    )


class Amounts(OpenAPISchemaPlugin):
    """Litestar would call a Decimal a number."""

    @staticmethod
    def is_plugin_supported_type(value: Any) -> bool:
        return value is Decimal

    def to_openapi_schema(self, field_definition: FieldDefinition, schema_creator: Any) -> Schema:
        return Schema(type=OpenAPIType.STRING, pattern=r"^(-?[0-9]+(\.[0-9]+)?|Infinity)$")


def documented(query: type | None = None, body: dict[str, Any] | None = None) -> type[Operation]:
    """For a handler that reads its own request: the struct of its query, or its body's schemas by media type."""

    @dataclass
    class Documented(Operation):
        def to_schema(self) -> dict[str, Any]:
            operation = super().to_schema()
            for name, schema in inline_schema(query)["properties"].items() if query else ():
                value = schema.get("anyOf", [schema])[0]  # a query has no null
                operation.setdefault("parameters", []).append({"name": name, "in": "query", "schema": value})
            if body:
                content = {media_type: {"schema": schema} for media_type, schema in body.items()}
                operation["requestBody"] = {"required": True, "content": content}
            return operation

    return Documented


def inline_schema(struct: type) -> dict[str, Any]:
    """The JSON schema of a struct that holds no other struct."""
    schema: dict[str, Any] = msgspec.json.schema(struct)["$defs"][struct.__name__]
    return schema
