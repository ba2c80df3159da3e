"""The base of all A1 objects, and their self-contained draft-07 schemas."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class A1Object(BaseModel):
    """The base of A1 models: strict JSON with camelCase keys, where no value may be null."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="after")
    def _has_no_nulls(self) -> Self:
        for name in self.model_fields_set:
            if getattr(self, name) is None:
                raise ValueError(f"{to_camel(name)} is null; leave it out instead")
        return self

    def exactly_one_of(self, *names: str) -> Self:
        if sum(getattr(self, name) is not None for name in names) != 1:
            raise ValueError(f"give exactly one of {' and '.join(map(to_camel, names))}")
        return self


def one_of(*keys: str) -> ConfigDict:
    """Return the config that states in the schema what `A1Object.exactly_one_of` checks."""
    return ConfigDict(json_schema_extra={"oneOf": [{"required": [key]} for key in keys]})


class _NoNulls(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def inline_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Return a model's JSON Schema with no references, which every draft reads alike."""
    schema = model.model_json_schema(schema_generator=_NoNulls)
    definitions = schema.pop("$defs", {})

    def inlined(part: Any) -> Any:
        if isinstance(part, list):
            return [inlined(item) for item in part]
        if not isinstance(part, dict):
            return part
        target = definitions[part["$ref"].rpartition("/")[2]] if "$ref" in part else {}
        return {key: inlined(value) for key, value in (target | part).items() if key != "$ref"}

    return dict(inlined(schema))


def draft07(model: type[BaseModel]) -> dict[str, Any]:
    """Return the schema that A1 publishes: draft-07, which ONAP's policy service can validate."""
    return {"$schema": "http://json-schema.org/draft-07/schema#"} | inline_schema(model)
