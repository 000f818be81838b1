"""Measures drafted domains on support_chats.txt: python -m tests.checks.support_chats"""

import tempfile
from pathlib import Path

from toqb_ray.checks.verifier import Verifier
from toqb_ray.corpora.dialogue import Dialogue, Slot, Turn
from toqb_ray.corpora.layout import Layout
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.dialogues.draft import draft_domain


def turn_of(line, annotated):
    text, _, marks = line[3:].partition(" | ")
    pairs = (mark.split("=") for mark in marks.split("; ") if mark and annotated)
    return Turn("user" if line[0] == "U" else "system", text, tuple(Slot(name, (value,)) for name, value in pairs))


def measure(chats, annotated):
    dialogues = [
        Dialogue(str(number), tuple(turn_of(line, annotated) for line in lines if line[0] in "US"))
        for number, lines in enumerate(chats)
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "support.yaml")
        path.write_text(draft_domain("support", dialogues, [], {}, Layout()), encoding="utf-8")
        verifier = Verifier(load_domain(path))
    hits = {"+": [], "-": []}
    for dialogue, lines in zip(dialogues, chats, strict=True):
        for line in (line for line in lines if line[0] in hits):
            verdict = verifier.prepare(dialogue).check(line[2:])
            hits[line[0]].append(verdict.ok == (line[0] == "+"))
            if not hits[line[0]][-1]:
                print(" ", line, *(fault.detail for fault in verdict.faults))
    kept, caught = (f"{sum(each)}/{len(each)}" for each in hits.values())
    print(f"{'With' if annotated else 'Without'} slots: right kept {kept}, wrong caught {caught}")


if __name__ == "__main__":
    blocks = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split("\n\n")
    for annotated in (True, False):
        measure([block.splitlines() for block in blocks], annotated)
