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

from tests.support.endpoint import Endpoint, error, is_ruling

_UNKNOWN = "not recorded yet"
_HEADING = """\
Each request below has a system message, which stands once for all that follow it, and then its own messages.
Answer each as the model that it was sent to would, from its text alone and apart from the others.
Write {answers}: a line a request, with its name, one space, and your whole reply on that same line.
"""


def name_of(messages):
    return hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:10]


class Recording:
    def __init__(self, folder):
        self.folder = Path(folder)
        lines = (line for file in sorted(self.folder.glob("*.answers")) for line in file.read_text().splitlines())
        self.answers = dict(line.strip().split(" ", 1) for line in lines if " " in line.strip())
        self.unanswered = {}

    def endpoint(self):
        return Endpoint(write=self._write, judge=self._write, intercept=self._intercept)

    def save_unanswered(self):
        with (self.folder / "unanswered.jsonl").open("a") as file:
            file.writelines(json.dumps(messages) + "\n" for messages in self.unanswered.values())
        if self.unanswered:
            print(f"{len(self.unanswered)} requests have no answer yet, so these figures mean nothing.")

    def _intercept(self, request, body):
        messages = body["messages"]
        if len(messages[-1]["content"]) < 10 or name_of(messages) in self.answers:  # the first is a run's greeting
            return None
        if _UNKNOWN not in messages[-1]["content"]:
            self.unanswered[name_of(messages)] = messages
        return None if is_ruling(body) else error(400, "maximum context length", code="context_length_exceeded")

    def _write(self, body):
        """A ruling that is not recorded is a fault for now, so that one pass finds the item's other cases too."""
        for_now = json.dumps({"reason": _UNKNOWN, "fault": "missing"}) if is_ruling(body) else "OK"
        return self.answers.get(name_of(body["messages"]), for_now)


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
