"""Writes the files that follow from the code: the command reference, and the schemas that editors use."""

import json
from argparse import ArgumentParser, _SubParsersAction
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from toqb_ray.cli.arguments import build_parser
from toqb_ray.config import Section
from toqb_ray.settings import Settings
from toqb_ray.tasks.kinds import KINDS

ROOT = Path(__file__).parents[1]
_TEXT = {"type": ["string", "number", "boolean"]}


def generated() -> dict[str, str]:
    heading = "# Commands\n\n`make generate` writes this page. Defaults are in brackets.\n"
    return {
        "docs/cli.md": "\n".join([heading, *_commands(build_parser(), set())]),
        "configs/domain.schema.json": _schema(*(domain for domain, _ in KINDS.values())),
        "configs/run.schema.json": _schema(Settings),
    }


def _commands(parser: ArgumentParser, shown: set[tuple[str, str]]) -> Iterator[str]:
    actions = [action for action in parser._actions if action.dest != "help"]
    for action in actions:
        if isinstance(action, _SubParsersAction):
            for command in action.choices.values():
                yield from _commands(command, shown)
            return
    words = [" ".join([*one.option_strings, *[str(one.metavar)] * bool(one.metavar)]) for one in actions]
    rows = [(word + "…" * (one.nargs in ("+", "*")), one.help or "") for word, one in zip(words, actions, strict=True)]
    like_run = len(shown.intersection(rows)) > 10
    shared = " It takes the options of `toqb run`" + (" for the model." if parser.prog == "toqb eval" else ".")
    yield f"## {parser.prog}\n\n{parser.description}{shared * like_run}\n"
    if own := [row for row in rows if not (like_run and row in shown)]:
        yield "| Argument | Meaning |\n|---|---|"
        yield "".join(f"| `{_escaped(word)}` | {meaning} |\n" for word, meaning in own)
    if parser.prog == "toqb run":
        shown.update(rows)


def _escaped(cell: str) -> str:
    return cell.replace("|", "\\|")


def _schema(*sections: type[Section]) -> str:
    roots, schema = _as_written(list(models_json_schema([(section, "validation") for section in sections])))
    schema["anyOf"] = list(roots.values())
    for section in sections:
        own = schema["$defs"][section.__name__]
        own.pop("required", None)  # a name comes from the file's own, and the rest may be inherited
        own["properties"]["extends"] = _as_written({"type": "array", "items": {"type": "string"}})
    if "SlotRule" in schema["$defs"]:
        rule = schema["$defs"]["SlotRule"]
        rule.pop("required")
        schema["$defs"]["SlotRule"] = {"anyOf": [rule["properties"]["kind"], rule, {"type": "null"}]}
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=1) + "\n"


def _as_written(node: Any) -> Any:
    """Files are laxer than their models: one word may stand for a list, and `no` or `15` for text."""
    if isinstance(node, list):
        return [_as_written(part) for part in node]
    if not isinstance(node, dict):
        return node
    node = {key: _as_written(part) for key, part in node.items() if not (key == "title" and isinstance(part, str))}
    if node.get("type") == "string" and "enum" not in node and "const" not in node:
        return node | _TEXT
    if node.get("type") == "array" and node.get("items") == _TEXT:
        return node | {"type": ["array", "null", *_TEXT["type"]]}
    return node


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, encoding="utf-8")
