"""How much personal data is replaced, and how much else, on model-labelled chats.

`personal/corpora.jsonl` labels the chats of ABCD and STAR, and `personal/written.jsonl` holds model-written ones.
A label is a kind and each place of the value: turn, start and end. The kind `either` counts neither way. Whoever
changes the finders may read only the chats that are not `held_out`.
"""

import json
import re
import time
from collections import Counter
from pathlib import Path

from tests.bench.result import Result, share, tabulate
from tests.support.product import CORPORA
from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.privacy.pseudonymiser import Pseudonymiser
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.tasks.personal_data import dialogues_with_stand_ins

FOLDER = Path(__file__).with_name("personal")
GROUPS = {
    "Names": ["name"],
    "Emails": ["email"],
    "Phones": ["phone"],
    "Cards": ["card"],
    "Addresses": ["address"],
    "Others": ["postcode", "username", "birth_date", "bank", "government", "account", "secret"],
}


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def labelled(name, held_out):
    rows = [row for row in lines_of(FOLDER / f"{name}.jsonl") if row["held_out"] == held_out]
    if name == "written":
        return rows
    chats = {row["id"]: row for file in ("abcd", "star") for row in lines_of(CORPORA / f"chats/{file}.jsonl")}
    return [row | chats[row["id"]] for row in rows]


def score(rows):
    """By kind, the values and those that are gone from every place. And the dialogues that lose something else."""
    sides = {"user": "user", "assistant": "system"}
    dialogues = [Dialogue("", tuple(Turn(sides[m["role"]], m["content"]) for m in row["messages"])) for row in rows]
    began = time.process_time()
    found = list(dialogues_with_stand_ins(dialogues, PersonalDataRules(), Pseudonymiser("a key for measuring")))
    seconds = time.process_time() - began
    values, gone, harmed = Counter(), Counter(), 0
    for row, dialogue, (_, personal) in zip(rows, dialogues, found, strict=True):
        texts = [turn.text for turn in dialogue.turns]
        edits = [personal.replacements.edits(text) for text in texts]
        for kind, places in row["labels"]:
            values[kind] += 1
            gone[kind] += all(_is_gone(kind, texts[at], start, end, edits[at]) for at, start, end in places)
        spans = [place for _, places in row["labels"] for place in places]
        words = {word for at, start, end in spans for word in re.findall(r"\w+", texts[at][start:end].lower())}
        harmed += any(
            texts[at][edit.start : edit.end].lower() not in words
            and not any(turn == at and edit.start < end and start < edit.end for turn, start, end in spans)
            for at, some in enumerate(edits)
            for edit in some
        )
    return values, gone, harmed, seconds / len(rows)


def _is_gone(kind, text, start, end, edits):
    def is_edited(word):
        return any(edit.start < start + word.end() and start + word.start() < edit.end for edit in edits)

    words = list(re.finditer(r"[^\W_]+", text[start:end]))
    if kind == "name":  # initials and particles stay
        return all(is_edited(word) for word in words if len(word[0]) > 3 or len(words) == 1) and any(
            map(is_edited, words)
        )
    if kind == "address":  # and so does "Street"
        return sum(map(is_edited, words)) >= min(2, len(words) - 1)
    return all(is_edited(word) for word in words if any(map(str.isdigit, word[0]))) and any(map(is_edited, words))


def personal_data(smoke):
    """How much personal data is replaced, and how much else, in chats that the finders were not developed on.

    The labels are model-made. A value counts only if it is gone from every place in its chat. ABCD (Chen et al. 2021)
    and STAR (Mosig et al. 2020) reuse a few dozen invented customers, so the model-written chats are the better guide
    to real logs. Those are of many trades and countries, and dense with rare names, and with brands and places that
    look like people.
    """
    score(labelled("written", False)[: 2 if smoke else 20])  # loads the model and the word lists
    names, all_values, all_gone = [], Counter(), Counter()

    def row(title, name):
        rows = labelled(name, held_out=True)[: 10 if smoke else None]
        values, gone, harmed, seconds = score(rows)
        names.append(gone["name"] / values["name"])
        all_values.update(values)
        all_gone.update(gone)
        shares = (share(sum(gone[k] for k in kinds), sum(values[k] for k in kinds)) for kinds in GROUPS.values())
        return title, *shares, share(harmed, len(rows)), round(1000 * seconds)

    headings = ["Chats", *GROUPS, "Chats that lose a value that is not personal", "CPU ms a chat"]
    table = tabulate("Values replaced", headings, [row("ABCD and STAR", "corpora"), row("Model-written", "written")])
    emails = {"emails": all_values["email"], "emails_gone": all_gone["email"]}
    return Result([table], headline={"fewest_names": min(names), "most_names": max(names)} | emails)
