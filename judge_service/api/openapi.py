"""What the OpenAPI document needs beyond the routes' own types."""

from typing import Any

from fastapi import FastAPI

from judge_service.api.problems import MEDIA_TYPE

DESCRIPTION = (
    "Scores what language models wrote, by rubric, with evidence for every score. "
    "Errors are RFC 9457 problem details that name the field and the cure."
)
_SCHEMES = {
    "key": {"type": "http", "scheme": "bearer", "description": "One of JUDGE_SERVICE_KEYS, if any is set."},
    "keyAsPassword": {"type": "http", "scheme": "basic", "description": "The same key, with any user name."},
}
_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}


class DocumentedApp(FastAPI):
    """Keys are checked before routing, and errors are problems, so FastAPI can infer neither."""

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = _SCHEMES
        document["security"] = [{name: []} for name in _SCHEMES]
        for operations in document["paths"].values():
            for operation in operations.values():
                for status, response in operation["responses"].items():
                    if status >= "400":
                        response["content"] = _PROBLEM
        return document
