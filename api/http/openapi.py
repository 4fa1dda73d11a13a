"""The OpenAPI document, made from the definitions of the questions and the commands."""

from importlib.metadata import version
from typing import Any

import msgspec

from api.asking.columns import named_kind
from api.asking.formats import ErrorBody
from api.asking.query import MAX_LIMIT, Question
from api.http.control import COMMANDS, Command
from api.http.questions import PRIVATE, QUESTIONS, STYLES
from api.live.service import ServiceState

Json = dict[str, Any]

PREFIX = "/api/v1/"

_TEXT = {"type": "string"}
_NEEDS_TOKEN: Json = {"security": [{"token": []}]}
_FORMAT = {"description": "The form of the answer.", "enum": ["json", "csv"], "default": "json"}


def document(root: str) -> Json:
    """Describe the API as the public reaches it, under the path `root`."""
    types = list({ErrorBody, ServiceState, *(kind for each in QUESTIONS.values() for kind in _kinds(each))})
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    references = dict(zip(types, schemas, strict=True))
    state = {"application/json": references[ServiceState]}
    paths = {
        **{PREFIX + name: _question(question, references) for name, question in QUESTIONS.items()},
        **{
            f"{PREFIX}{name}.{style}": {"get": _all_rows(question, references, style)}
            for name, question in QUESTIONS.items()
            for style in STYLES
            if name not in PRIVATE
        },
        PREFIX + "graphs/{graph}/{file}": {"get": _download()},
        PREFIX + "service": {
            "get": _operation("service", "What the service is doing.", state) | _NEEDS_TOKEN
        },
        **{PREFIX + name: {"post": _command(name, command, state)} for name, command in COMMANDS.items()},
        "/healthz": {"get": _operation("healthz", "Whether the server is up.", {"text/plain": _TEXT})},
        "/metrics": {"get": _operation("metrics", "Numbers for Prometheus.", {"text/plain": _TEXT})},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "yongyai", "version": version("yongyai")},
        "servers": [{"url": root or "/"}],
        "paths": paths,
        "components": {
            "schemas": dict(sorted(components.items())),
            "responses": {"Error": _response("An error.", {"application/json": references[ErrorBody]})},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _question(question: Question, references: dict[Any, Json]) -> Json:
    values = _values(question.parameters)
    values["properties"]["limit"] |= {"minimum": 1, "maximum": MAX_LIMIT}
    values["properties"]["format"] = _FORMAT
    envelope = {
        "graph": {"type": ["string", "null"]},
        "total": {"type": "integer"},
        "next": {"type": ["string", "null"]},
        "rows": {"type": "array", "items": {"anyOf": [references[kind] for kind in _kinds(question)]}},
    }
    answer = {
        "type": "object",
        "properties": envelope | {"note": {"type": "string"}},
        "required": list(envelope),
    }
    operation = _operation(
        question.name, question.description, {"application/json": answer, "text/csv": _TEXT}
    )
    operation |= _NEEDS_TOKEN if question.name in PRIVATE else {}
    parameters = [
        {"name": name, "in": "query", "required": name in values["required"], "schema": _not_null(schema)}
        for name, schema in values["properties"].items()
    ]
    return {
        "get": operation | {"parameters": parameters},
        "post": operation | {"operationId": f"post_{question.name}", "requestBody": _body(values)},
    }


def _all_rows(question: Question, references: dict[Any, Json], style: str) -> Json:
    paged: Json = _question(question, references)["get"]
    content = {
        kind: each["schema"] for kind, each in paged["responses"]["200"]["content"].items() if style in kind
    }
    parameters = [each for each in paged["parameters"] if each["name"] not in ("limit", "cursor", "format")]
    summary = f"Every row of `{question.name}`, streamed."
    return _operation(f"{question.name}_{style}", summary, content) | {"parameters": parameters}


def _kinds(question: Question) -> list[type[msgspec.Struct]]:
    of_entities = map(named_kind, question.kinds) if "level" in question.parameters.__struct_fields__ else ()
    return list(dict.fromkeys([*question.kinds, *of_entities]))


def _command(name: str, command: Command, state: Json) -> Json:
    body = {"requestBody": _body(_values(command.parameters))}
    return _operation(name, command.description, state) | body | _NEEDS_TOKEN


def _download() -> Json:
    content: Json = {"application/octet-stream": {}, "application/json": {}}
    operation = _operation("download", "A file of a snapshot, or the range of it that is asked for.", content)
    operation["responses"]["206"] = _response("The range.", content)
    operation["parameters"] = [
        {"name": name, "in": "path", "required": True, "schema": _TEXT, "example": example}
        for name, example in (("graph", "current"), ("file", "manifest.json"))
    ]
    return operation


def _operation(name: str, summary: str, content: Json) -> Json:
    responses = {
        "200": _response("The answer.", content),
        "default": {"$ref": "#/components/responses/Error"},
    }
    return {"operationId": name, "summary": summary, "responses": responses}


def _response(description: str, content: Json) -> Json:
    return {"description": description, "content": {kind: {"schema": each} for kind, each in content.items()}}


def _values(parameters: type[msgspec.Struct]) -> Json:
    schema: Json = msgspec.json.schema(parameters)["$defs"][parameters.__name__]
    return schema | {"additionalProperties": False}


def _body(values: Json) -> Json:
    return {"required": bool(values["required"]), "content": {"application/json": {"schema": values}}}


def _not_null(schema: Json) -> Json:
    """A query string has no null. There, a parameter is left out."""
    choices: list[Json] = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) != 1:
        return schema
    return {key: value for key, value in schema.items() if key != "anyOf" and value is not None} | choices[0]
