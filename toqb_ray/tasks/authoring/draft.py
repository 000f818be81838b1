"""The first draft of a domain file, from a corpus."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import yaml

from toqb_ray.checks.rules import SlotKind
from toqb_ray.checks.tools import Tool
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.io.rows import column_name
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.schema import SlotSchema
from toqb_ray.errors import UsageError, nearest
from toqb_ray.tasks.authoring.slot_survey import SlotUse, suggest_rule, survey
from toqb_ray.tasks.domain import Selection

_RARE = 0.05
"""A slot in fewer of the dialogues than this is often a slip of the annotators'."""
_LONGEST_SAMPLE = 40

Schema = Mapping[str, Mapping[str, SlotSchema]]


def draft_domain(
    name: str, taken: Sequence[Dialogue], selection: Selection, schema: Schema, table: Layout, tools: Sequence[Tool]
) -> str:
    lines = [
        f"# Drafted from {len(taken):,} dialogues. After each edit: toqb domain check {name}.yaml --input PATH",
        f"description: {_scalar(name.replace('_', ' ').capitalize())}",
    ]
    if names := table.model_dump(exclude_defaults=True):
        lines += ["table:", *(f"  {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in names.items())]
    if selection.services:
        lines += [
            "select:",
            f"  services: {_list(selection.services)}",
            f"  others: {selection.others}  # whether a dialogue uses other services too: none, allowed or required",
        ]
    if not any(dialogue.today for dialogue in taken):
        lines += ['# today: 2027-01-31  # the day of these dialogues, so that "tomorrow" can be given as a date']
    slots = survey(taken)
    if slots:
        lines += ["", f"# Kinds: {', '.join(get_args(SlotKind))}. A result is the system's answer."]
        rules = _rules(slots, len(taken), schema)
        lines += ["slots:", *(_slot_line(slot, rules[slot], use) for slot, use in slots.items())]
        lines += ["# trust_annotations: true  # if the annotations are complete and right, as SGD's are"]
    elif not tools:
        lines += [
            "# These dialogues have no annotations or tool calls, so the run's model finds each one's calls. List"
        ]
        lines += ["# `tools` here, or draft again with --tools or --model, so that it names them alike in every row."]
    topic = [
        word for source in (name, *selection.services) for word in column_name(source).split("_") if word.isalpha()
    ]
    lines += [
        "",
        "# For runs with no judge: words that a query may use though the user did not.",
        f"vocabulary: {_list(list(dict.fromkeys(topic)))}",
        "# Words that mean the same, such as `taxi: [cab]`.",
        "aliases: {}",
    ]
    if tools:
        definitions = {"tools": [tool.model_dump(exclude_defaults=True) for tool in tools]}
        lines += ["", "# What gold calls are made to. A dialogue that none serves is published with no calls."]
        lines += [
            yaml.safe_dump(
                definitions, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120
            ).rstrip()
        ]
    return "\n".join(lines) + "\n"


def selection_for(name: str, dialogues: Sequence[Dialogue], services: Sequence[str]) -> Selection:
    present = Counter(service for dialogue in dialogues for service in dialogue.services)
    for service in services:
        if not any(Selection(services=(service,)).takes((one,)) for one in present):
            remedy = nearest(service, present) if present else "It names no services, so leave out --service."
            raise UsageError(f"The input has no service {service!r}. {remedy}")
    if not services and len(present) > 1:
        services = sorted(one for one in present if column_name(one).startswith(name.lower().removesuffix("s")))
        if not services:
            listed = ", ".join(f"{service} ({count:,})" for service, count in present.most_common())
            raise UsageError(f"The input has several services. Choose with --service: {listed}.")
    # A query covers its whole dialogue, so dialogues about nothing else make the plainest start.
    alone = Selection(services=tuple(services), others="none")
    return alone if any(alone.takes(one.services) for one in dialogues) else Selection(services=tuple(services))


def _rules(slots: dict[str, SlotUse], dialogues: int, schema: Schema) -> dict[str, dict[str, Any]]:
    rules = {}
    for name, use in slots.items():
        described = (schema.get(service, {}).get(name) for service in sorted(use.services))
        rules[name] = suggest_rule(name, use, next(filter(None, described), SlotSchema(name)))
        if rules[name]["kind"] == "choice" and use.dialogues < _RARE * dialogues:
            rules[name]["optional"] = "true"
    for name, rule in rules.items():
        # "Go to the clinic" makes no journey of a service that has nowhere to come from.
        roles = {other.get("role") for slot, other in rules.items() if slots[slot].services & slots[name].services}
        if any(rule.get("role") in ends and not ends <= roles for ends in ({"from", "to"}, {"start", "end"})):
            del rule["role"]
    return rules


def _slot_line(name: str, rule: dict[str, Any], use: SlotUse) -> str:
    parts = ", ".join(f"{key}: {_list(value) if isinstance(value, list) else value}" for key, value in rule.items())
    seen = ("".join(filter(str.isprintable, value)) for value, _ in (use.values or use.offers).most_common(9))
    comment = " | ".join([value for value in seen if len(value) <= _LONGEST_SAMPLE][:2])
    return f"  {_scalar(name)}: {rule['kind'] if len(rule) == 1 else f'{{{parts}}}'}  # {comment}".rstrip(" #")


def _scalar(text: str) -> str:
    """A corpus's text stays text: JSON's strings are YAML's too."""
    plain = re.fullmatch(r"\w[\w.-]*( [\w.-]+)*", text) and text.lower() != "null"
    return text if plain else json.dumps(text)


def _list(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(_scalar, texts))}]"
