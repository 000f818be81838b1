"""What a corpus shows of each slot, and the rule that this suggests for it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from toqb_ray.checks.text.identifiers import is_identifier
from toqb_ray.checks.values.keys import DONT_CARE
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.io.rows import column_name
from toqb_ray.corpora.schema import SlotSchema

_NUMBER = r"(\d+(\.\d+)?|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
_VALUE_PATTERNS = {
    "flag": r"^(yes|no|true|false|free)$",
    "time": r"\d:\d\d|\d ?[ap]\.?m\b|o.?clock|\b(half past|quarter (past|to)|noon|midnight)\b"
    r"|^(?=.*\d).*(morning|afternoon|evening|night)$",
    "date": r"day\b|tomorrow|\d(st|nd|rd|th)\b|^\d{4}-\d\d-\d\d|\d/\d"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w* \d",
    "money": r"[$£€]|\b(dollars?|bucks?|pounds?|euros?)\b",
    "count": rf"^{_NUMBER}$|^(?!an? ){_NUMBER} \w+$",
}
_ROLES = {
    ("name", "from"): r"from|origin|depart|source|pick_?up",
    ("name", "to"): r"(^|_)to(_|$)|destination|drop_?off",
    ("time", "leave"): r"leav|depart",
    ("time", "arrive"): r"arriv",
    ("date", "start"): r"start|check_?in|pick_?up|depart",
    ("date", "end"): r"(^|_)end|check_?out|drop_?off|return",
}
_NAME_SLOTS = r"name|title|location|city|address|station|airport|place|artist|album|director|actor"
_IDENTIFIER_SLOTS = r"(^|_)(id|ref|reference|phone|mobile|e_?mail|serial|sku|tracking|code|postcode|zip|iban)(_|$)"
_IDENTIFIER_SLOTS += r"|(order|account|ticket|invoice|policy|member|card)_?(number|num|no)$"
_AMOUNT_SLOTS = r"amount|price|cost|total|balance|salary|count$|quantity|number_of|steps"
_STOP_WORDS = {"has", "is", "in", "of", "with", "offers", "serves", "allowed", "number", "num", "no", "count", "book"}
_STOP_WORDS |= {"and", "at", "for", "from", "on", "please", "to", "the", "i", "will", "would", "us", "are", "a"}
_STOP_WORDS |= {"but", "or", "so", "if", "it", "that", "my"}
_MOSTLY = 0.6
_WORD, _WORD_AFTER = re.compile(r"\w+"), re.compile(r"(?!\w)[ -]*([^\W\d]*)")


@dataclass
class SlotUse:
    values: Counter[str] = field(default_factory=Counter)
    """The values that users give."""
    offers: Counter[str] = field(default_factory=Counter)
    """The values that the system gives."""
    dialogues: int = 0
    several_in_a_turn: int = 0
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)
    """The words on either side of a value, where the user says it."""
    services: set[str] = field(default_factory=set)
    of_a_call: bool = False


def survey(dialogues: Iterable[Dialogue]) -> dict[str, SlotUse]:
    """By slot name, the commonest first."""
    slots: dict[str, SlotUse] = defaultdict(SlotUse)
    for dialogue in dialogues:
        for name in {slot.name: None for turn in dialogue.turns for slot in turn.slots}:
            slots[name].dialogues += 1
            slots[name].of_a_call |= any(turn.calls for turn in dialogue.turns)
        for turn in dialogue.turns:
            for name, count in Counter(slot.name for slot in turn.slots).items():
                slots[name].several_in_a_turn += count > 1 and turn.speaker == "user"
            for slot in turn.slots:
                use = slots[slot.name]
                use.services.add(slot.service)
                for value in (value for value in slot.values[:1] if value.lower() not in DONT_CARE):
                    (use.values if turn.speaker == "user" else use.offers)[value] += 1
                    if turn.speaker == "user" and (found := _around(value.lower(), turn.text.lower())):
                        use.before[found[0]] += 1
                        use.after[found[1]] += 1
    return dict(sorted(slots.items(), key=lambda pair: -pair[1].dialogues))


def suggest_rule(name: str, use: SlotUse, schema: SlotSchema) -> dict[str, Any]:
    name = name.rpartition(".")[2] if use.of_a_call else name  # its tool's name says nothing of it
    kind = _kind(name, use, schema.categorical)
    rule: dict[str, Any] = {"kind": kind}
    if role := _role(name, "name" if kind == "choice" else kind, use, schema.description):
        rule = {"kind": "name" if kind == "choice" else kind, "role": role}
    # A quantity is of whatever was bought, so no list of cues would do.
    if kind == "flag" or (kind == "count" and not re.search("quantity|qty", name.lower())):
        shared = {word for service in use.services for word in column_name(service).split("_")}
        own = [word for word in column_name(name).split("_") if word not in _STOP_WORDS | shared]
        total = use.after.total()
        used = [word for word, count in use.after.most_common(4) if word and count >= max(2, total / 20)]
        cues = own if kind == "flag" else [word for word in used if word not in _STOP_WORDS] + own[-1:]
        rule["cues"] = list(dict.fromkeys(cues or column_name(name).split("_")))
    return rule


def _around(value: str, text: str) -> tuple[str, str] | None:
    """The words on either side of the value. A pattern for each value would take most of the time to compile."""
    at = -1
    while (at := text.find(value, at + 1)) >= 0:
        before, after = text[max(at - 40, 0) : at], _WORD_AFTER.match(text, at + len(value))
        if after and not before[-1:].isalnum():
            return "".join(_WORD.findall(before)[-1:]), after[1]
    return None


def _kind(name: str, use: SlotUse, categorical: bool) -> str:
    values = use.values
    if values.total() <= use.offers.total() / 20:
        return "result"

    def share(pattern: str) -> float:
        return sum(count for value, count in values.items() if re.search(pattern, value.lower())) / values.total()

    shares = {kind: share(pattern) for kind, pattern in _VALUE_PATTERNS.items()}
    if shares["flag"] > 0.95:
        return "flag"
    counted = re.search(_AMOUNT_SLOTS, column_name(name)) is not None
    coded = sum(count for value, count in values.items() if is_identifier(value, unmistakably=counted)) / values.total()
    if coded > _MOSTLY or (re.search(_IDENTIFIER_SLOTS, column_name(name)) and share(r"[\d@]") > _MOSTLY):
        return "identifier"
    listed = use.several_in_a_turn > use.dialogues / 10 or column_name(name).endswith(("item", "items"))
    if listed and not use.of_a_call:
        return "items"
    for kind in ("time", "date", "money", "count"):
        if shares[kind] > _MOSTLY:
            return kind
    capitalised = sum(count for value, count in values.items() if value[0].isupper()) / values.total()
    return "name" if not categorical and (re.search(_NAME_SLOTS, name.lower()) or capitalised > 0.8) else "choice"


def _role(name: str, kind: str, use: SlotUse, description: str) -> str | None:
    """From the slot's name, else the word that users put before its values, else the schema's description."""
    usual = next((word for word, count in use.before.most_common(1) if count > use.before.total() * 0.4), "")
    for clue in (column_name(name), usual, column_name(description) if kind == "time" else ""):
        roles = [role for (of, role), pattern in _ROLES.items() if of == kind and re.search(pattern, clue)]
        if len(roles) == 1:
            return roles[0]
    return None
