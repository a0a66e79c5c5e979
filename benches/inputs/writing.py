"""Writes a spec as a person would: blocks outside, and one line for each map or list of scalars.

PyYAML gives the same text, but takes a minute for the larger specs.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

Block = dict[str, Any]
"""A spec, or any map in it."""

NEEDS_NO_QUOTES = re.compile(r"[\w.][\w.\-]*")


def to_yaml(spec: Block) -> str:
    return "".join(f"{line}\n" for line in lines(spec))


def lines(node: Block | list[Any]) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            first, *rest = [flow(item)] if is_flat(item) else lines(item)
            yield from (f"- {first}", *(f"  {line}" for line in rest))
        return
    for key, value in node.items():
        if is_flat(value):
            yield f"{key}: {flow(value)}"
        else:
            indent = "" if isinstance(value, list) else "  "
            yield from (f"{key}:", *(indent + line for line in lines(value)))


def is_flat(node: object) -> bool:
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return not any(isinstance(child, dict | list) for child in children)


def flow(node: object) -> str:
    if isinstance(node, dict):
        return "{" + ", ".join(f"{key}: {flow(value)}" for key, value in node.items()) + "}"
    if isinstance(node, list):
        return "[" + ", ".join(map(flow, node)) + "]"
    return node if isinstance(node, str) and NEEDS_NO_QUOTES.fullmatch(node) else json.dumps(node)
