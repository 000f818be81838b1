"""Short dialogues written in a test, prepared under a built-in domain or a few rules."""

import functools
import json

from toqb_ray.corpora.dialogue import Dialogue, LoggedCall, Slot, Turn
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import parse_domain, task_for


def task_with(**rules):
    return task_for(parse_domain({"name": "test", **rules}, "The test's domain"))


@functools.cache
def _built_in(name):
    """With its examples in the prompt, so that their words count as leaked."""
    domain = load_domain(name)
    return task_for(domain.model_copy(update={"prompt": domain.prompt.model_copy(update={"shots": None})}))


def call(tool, **arguments):
    return LoggedCall(tool, json.dumps(arguments))


def turn(line):
    """`"U: text"`, with `{slot: value}` or calls after it. A list gives spellings, and `[]` drops the slot."""
    text, *marks = (line,) if isinstance(line, str) else line
    pairs = [
        pair
        for one in marks
        if not isinstance(one, LoggedCall)
        for pair in (one.items() if isinstance(one, dict) else one)
    ]
    slots = tuple(
        Slot(name, (value,) if isinstance(value, str) else tuple(value), name.partition("-")[0] * ("-" in name))
        for name, value in pairs
    )
    calls = tuple(one for one in marks if isinstance(one, LoggedCall))
    return Turn("user" if text.startswith("U:") else "system", text[3:], slots, calls=calls)


def prepared(domain, *lines):
    task = _built_in(domain) if isinstance(domain, str) else domain
    return task.prepare(Dialogue("d1", tuple(map(turn, lines))))


def gold(verdict):
    return verdict.calls and [one.as_json() for one in verdict.calls]
