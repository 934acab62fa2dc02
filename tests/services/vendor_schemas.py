"""JSON Schemas made from the API descriptions inside the vendors' own Python packages.

Each also forbids fields that the vendor does not list, so that a misspelt one fails.
"""

import json
from functools import cache
from importlib import resources

from jsonschema import Draft202012Validator
from pydantic import TypeAdapter


def _closed(schema):
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {name: _closed(value) for name, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        schema["additionalProperties"] = False
    return schema


def _validator(schema):
    return Draft202012Validator(_closed(schema))


@cache
def google_discovery(version):
    path = f"discovery_cache/documents/language.{version}.json"
    text = resources.files("googleapiclient").joinpath(path).read_text("utf-8")
    return json.loads(text.replace('"$ref": "', '"$ref": "#/schemas/'))


@cache
def google(version, method, part):
    discovery = google_discovery(version)
    reference = discovery["resources"]["documents"]["methods"][method][part]
    return _validator(reference | {"schemas": discovery["schemas"]})


@cache
def comprehend_model():
    from botocore.session import get_session

    return get_session().get_service_model("comprehend")


@cache
def comprehend(action, part):
    def convert(shape):
        limits = shape.metadata
        if shape.type_name == "structure":
            members = {name: convert(member) for name, member in shape.members.items()}
            return {"type": "object", "properties": members, "required": shape.required_members}
        if shape.type_name == "list":
            sizes = {f"{end}Items": limits[end] for end in ("min", "max") if end in limits}
            return {"type": "array", "items": convert(shape.member), **sizes}
        if shape.type_name == "string":
            return {"enum": shape.enum} if shape.enum else {"type": "string"}
        return {"type": "number" if shape.type_name == "float" else shape.type_name}

    operation = comprehend_model().operation_model(action)
    return _validator(convert(getattr(operation, f"{part}_shape")))


@cache
def azure(name):
    from azure.ai.textanalytics._generated.v2023_04_01 import models

    plain = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}

    def convert(kind):
        if kind in plain:
            return {"type": plain[kind]}
        if kind[0] in "[{":
            return {"type": "array", "items": convert(kind[1:-1])} if kind[0] == "[" else {}
        model = getattr(models, kind)
        fields = model._attribute_map
        properties = {  # Errors nest themselves.
            f["key"]: {} if f["type"].strip("[]") == kind else convert(f["type"])
            for f in fields.values()
        }
        if "stringIndexType" in properties:
            properties["stringIndexType"] = {"enum": [e.value for e in models.StringIndexType]}
        rules = getattr(model, "_validation", {})
        required = [fields[name]["key"] for name, rule in rules.items() if rule.get("required")]
        return {"type": "object", "properties": properties, "required": required}

    return _validator(convert(name))


def azure_subtype(base, kind):
    from azure.ai.textanalytics._generated.v2023_04_01 import models

    return azure(getattr(models, base)._subtype_map["kind"][kind])


@cache
def hugging_face(name):
    import huggingface_hub

    return _validator(TypeAdapter(getattr(huggingface_hub, name)).json_schema())


@cache
def openai(part):
    from openai.types.chat import ChatCompletion
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    kind = CompletionCreateParamsNonStreaming if part == "request" else ChatCompletion
    return _validator(TypeAdapter(kind).json_schema())
