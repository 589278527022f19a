"""The specs' JSON Schema, for editors. It knows each key's form; the generator checks the rest."""

from __future__ import annotations

import functools
import json

from pydantic.json_schema import models_json_schema

from .output import BANNER
from .schema import FORMAT, ROW_ENTRIES, SPAN_SCHEMA, BucketsEntry, Entry, SpecEntry


@functools.cache
def json_schema() -> str:
    entries: list[type[Entry]] = [SpecEntry, BucketsEntry, *ROW_ENTRIES.values()]
    _, found = models_json_schema([(entry, "validation") for entry in entries])
    parts, name = found["$defs"], {"type": "string"}

    def part(entry: type) -> dict[str, str]:
        return {"$ref": f"#/$defs/{entry.__name__}"}

    # The models leave these until the dims and the other specs are known.
    for target, entry in ROW_ENTRIES.items():
        parts[entry.__name__]["additionalProperties"] = SPAN_SCHEMA
        rows = {"type": "array", "minItems": 1, "items": {"anyOf": [part(entry), name]}}
        parts["DispatchEntry"]["properties"][target] = {"anyOf": [rows, name]}
    spec = parts.pop(SpecEntry.__name__)
    spec["properties"] |= {
        "format": {"const": FORMAT},
        "buckets": {"anyOf": [part(BucketsEntry), name]},
    }
    head = {
        "$comment": f"{BANNER}. Do not edit.",
        "$schema": "https://json-schema.org/draft/2020-12/schema",
    }
    return json.dumps({**head, **spec, "title": "A manymat spec", "$defs": parts}, indent=1) + "\n"
