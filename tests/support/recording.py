"""A strong model that is not served, recorded: an endpoint replays its answers, and notes the requests that have none.

    python -m tests.support.recording FOLDER PARTS

writes the noted requests as PARTS text files for models to answer by reading, and takes in the answers to earlier ones.
A request is known by its messages, so a changed prompt needs new answers.
"""

import hashlib
import json
import sys
from collections import defaultdict
from pathlib import Path

from tests.support.endpoint import Endpoint, cases_in, error, is_ruling

_UNKNOWN = "not recorded yet"
_HEADING = """\
Each request below has a system message, which stands once for all that follow it, and then its own messages.
Answer each as the model that it was sent to would, from its text alone and apart from the others.
Write {answers}: a line a request, with its name, one space, and your whole reply on that same line.
"""


def name_of(messages):
    return hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:10]


class Recording:
    def __init__(self, folder, whole_groups=False):
        """Unless `whole_groups`, a request with several cases gets the rulings that each was given alone."""
        self.folder, self._whole_groups = Path(folder), whole_groups
        lines = (line for file in sorted(self.folder.glob("*.answers")) for line in file.read_text().splitlines())
        self.answers = dict(line.strip().split(" ", 1) for line in lines if " " in line.strip())
        self.unanswered = {}

    def endpoint(self):
        return Endpoint(
            write=self._write, judge=self._write, intercept=self._intercept, rules_on_groups=not self._whole_groups
        )

    def save_unanswered(self):
        with (self.folder / "unanswered.jsonl").open("a") as file:
            file.writelines(json.dumps(messages) + "\n" for messages in self.unanswered.values())
        if self.unanswered:
            print(f"{len(self.unanswered)} requests have no answer yet, so these figures mean nothing.")

    def _intercept(self, request, body):
        parts = cases_in(body) if is_ruling(body) and not self._whole_groups else [body]
        new = [one["messages"] for one in parts if name_of(one["messages"]) not in self.answers]
        if len(body["messages"][-1]["content"]) < 10 or not new:  # the first is a run's probe
            return None
        self.unanswered |= {name_of(messages): messages for messages in new if _UNKNOWN not in messages[-1]["content"]}
        return None if is_ruling(body) else error(400, "maximum context length", code="context_length_exceeded")

    def _write(self, body):
        """A ruling that is not recorded is a fault for now, so that one pass finds the item's other cases too."""
        cases = range(1, len(cases_in(body)) + 1) if is_ruling(body) else ()
        for_now = "".join(json.dumps({"case": at, "reason": _UNKNOWN, "fault": "missing"}) for at in cases)
        return self.answers.get(name_of(body["messages"]), for_now or "OK")


def write_batches(folder, parts):
    """Writers and judges get separate files. Cases about one dialogue go to different ones, to be read apart."""
    recording, path = Recording(folder), Path(folder) / "unanswered.jsonl"
    waiting = {name_of(one): one for one in map(json.loads, path.read_text().splitlines())}
    batches = defaultdict(lambda: defaultdict(list))
    fresh = sorted((one[-1]["content"], name) for name, one in waiting.items() if name not in recording.answers)
    for number, (_, name) in enumerate(fresh):
        first, *rest = messages = waiting[name]
        kind = (
            f"judge-{number % parts}"
            if is_ruling({"messages": messages})
            else "tools"
            if '{"tools"' in first["content"]
            else "write"
        )
        system, own = (first["content"], rest) if first["role"] == "system" else ("(none)", messages)
        batches[kind][system].append((name, "\n".join(f"[{one['role']}]\n{one['content']}" for one in own)))
    stamp = len(list(path.parent.glob("*.requests")))
    for kind, groups in batches.items():
        file = path.parent / f"{stamp:02}-{kind}.requests"
        text = _HEADING.format(answers=file.with_suffix(".answers"))
        for system, requests in groups.items():
            text += f"\n\n########## SYSTEM MESSAGE\n{system}\n"
            text += "".join(f"\n===== REQUEST {name}\n{own}\n" for name, own in sorted(requests))
        file.write_text(text)
        print(file, sum(map(len, groups.values())), "requests")
    path.unlink()


if __name__ == "__main__":
    write_batches(sys.argv[1], int(sys.argv[2]))
