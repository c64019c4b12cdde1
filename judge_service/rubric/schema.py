"""The JSON Schema of a rubric file, by which editors complete and check one."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from judge_service.rubric.model import Rubric


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # it would only repeat the key


def rubric_schema() -> dict[str, Any]:
    schema = Rubric.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect, **schema, "title": "judge-service rubric"}
