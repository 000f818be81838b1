import functools

import pytest

from toqb_ray.checks.verifier import Verifier
from toqb_ray.corpora.dialogue import Dialogue, Slot, Turn
from toqb_ray.tasks.domain_files import load_domain


def _turn(line):
    """`"U: text"`, or `("U: text", {slot: value})`. A list gives spellings, and an empty one drops the slot."""
    text, slots = (line, {}) if isinstance(line, str) else line
    pairs = slots.items() if isinstance(slots, dict) else slots
    marks = tuple(
        Slot(name, (value,) if isinstance(value, str) else tuple(value), name.replace(".", "-").partition("-")[0])
        for name, value in pairs
    )
    return Turn("user" if text.startswith("U:") else "system", text[3:], marks)


@functools.cache
def _verifier(name):
    domain = load_domain(name)
    return Verifier(domain, [example.query for example in domain.examples])


@pytest.fixture(scope="session")
def prepare():
    """The checklist of a dialogue, under a built-in domain or a verifier."""

    def prepare(domain, *lines):
        verifier = _verifier(domain) if isinstance(domain, str) else domain
        return verifier.prepare(Dialogue("d1", tuple(map(_turn, lines))))

    return prepare


@pytest.fixture(scope="session")
def kinds():
    return lambda checklist, query: {fault.kind for fault in checklist.check(query).faults}


@pytest.fixture(scope="session")
def ride(prepare):
    return prepare(
        "taxi_single",
        ("U: Hello, I need a taxi to the Orrery Hotel.", {"taxi-destination": "the orrery hotel"}),
        "S: Where would you like to be picked up from?",
        ("U: From Noodle Barn Fen End.", {"taxi-departure": "noodle barn fen end"}),
        "S: And when?",
        ("U: I must arrive by 17:30.", {"taxi-arriveby": "17:30"}),
        "S: A red Skoda will come at 17:05. The contact number is 07700900123.",
        "U: Thank you, I will look for the red Skoda. Bye.",
    )
