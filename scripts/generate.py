"""Writes the files that follow from the code and the benchmarks' results. With --check, fails if one is out of date."""

import json
import sys
from argparse import Action, ArgumentParser, HelpFormatter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from tests.bench.page import headlines, page
from tests.bench.result import RESULTS, load_all
from toqb_ray.cli.arguments import build_parser
from toqb_ray.config import Section
from toqb_ray.settings import Settings
from toqb_ray.tasks.kinds import KINDS

ROOT = Path(__file__).parents[1]
_TEXT = {"type": ["string", "number", "boolean"]}
_START, _END = "<!-- measured -->\n", "<!-- /measured -->"


def generated() -> dict[str, str]:
    heading = "# Commands\n\n`make generate` writes this page. Defaults are in brackets. "
    heading += "Every command takes `--help`, and `toqb --version` prints the version.\n"
    return {
        "docs/cli.md": "\n".join([heading, *_commands(build_parser(), set())]),
        "configs/domain.schema.json": _schema(*(domain for domain, _ in KINDS.values())),
        "configs/run.schema.json": _schema(Settings),
        **measured(),
    }


def measured(results: Path = RESULTS) -> dict[str, str]:
    saved, readme = load_all(results), _read("README.md")
    if not readme.count(_START) == readme.count(_END) == 1:
        sys.exit(f"README.md needs the lines {_START.strip()} and {_END}, once each.")
    before, after = readme.partition(_START)[0], readme.partition(_END)[2]
    return {"docs/measurements.md": page(saved), "README.md": before + _START + headlines(saved) + _END + after}


def stale(files: dict[str, str]) -> list[str]:
    return [name for name, text in files.items() if not (ROOT / name).exists() or _read(name) != text]


def write(files: dict[str, str]) -> None:
    for name in stale(files):
        (ROOT / name).write_text(files[name], encoding="utf-8")


def _read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


def _commands(parser: ArgumentParser, shown: set[tuple[str, str]]) -> Iterator[str]:
    actions = [action for action in _actions_of(parser) if action.dest != "help"]
    for action in actions:
        if isinstance(action.choices, dict):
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


def _actions_of(parser: ArgumentParser) -> list[Action]:
    """A parser shows its actions only to its formatter."""
    found: list[Action] = []

    class Recorder(HelpFormatter):
        def add_usage(self, usage: str | None, actions: Iterable[Action], *_: Any, **__: Any) -> None:
            found.extend(actions)

    parser.formatter_class = Recorder
    parser.format_usage()
    return found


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
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        write(generated())
    elif names := stale(generated()):
        sys.exit(f"Out of date: {', '.join(names)}. Run `make generate`.")
