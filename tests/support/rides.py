"""Made-up taxi dialogues, and right and wrong queries for them that owe nothing to the verifier."""

import json
import random
import re
from dataclasses import dataclass

_SYLLABLES = ["bar", "cro", "del", "fen", "gor", "hul", "jas", "kel", "lum", "mor", "nip", "osk", "pra", "quen"]
_SYLLABLES += ["rud", "sto", "tiv", "ulm", "vex", "wol", "yar", "zed"]
_ORIGINS = ["Lodge", "Station", "College", "Bistro"]
_DESTINATIONS = ["Gallery", "Theatre", "Gardens", "Museum"]
_SAID = re.compile(
    r"taxi from (\w+ \w+) please\..*?going to (\w+ \w+)\..*?(leave after|arrive by) (\d\d:\d\d)", re.DOTALL
)
_PHRASINGS = [
    "I need a taxi from {origin} to {destination}, and I want to {timing} {time}.",
    "Please book me a taxi from {origin} to {destination}. I need to {timing} {time}.",
    "I would like a taxi to {destination} from {origin}. It should {timing} {time}.",
    "Can you get me a taxi from {origin} to {destination}? I have to {timing} {time}.",
    "I'd like to book a taxi that picks me up at {origin} and takes me to {destination}. I want to {timing} {time}.",
    "Book a taxi for me from {origin} to {destination}, to {timing} {time}.",
    "I am requesting a taxi from {origin} to {destination}. I would like to {timing} {time}. Thank you.",
    "I want a taxi going to {destination} from {origin}, and I must {timing} {time}.",
]


@dataclass(frozen=True)
class Ride:
    origin: str
    destination: str
    timing: str
    time: str

    @classmethod
    def numbered(cls, number):
        rng = random.Random(number)
        origin, destination = ("".join(rng.sample(_SYLLABLES, 3)).capitalize() for _ in range(2))
        return cls(
            f"{origin} {rng.choice(_ORIGINS)}",
            f"{destination} {rng.choice(_DESTINATIONS)}",
            rng.choice(["leave after", "arrive by"]),
            f"{rng.randrange(13, 22)}:{rng.randrange(0, 60, 15):02}",
        )

    @classmethod
    def in_prompt(cls, prompt):
        found = _SAID.search(prompt)
        return found and cls(*found.groups())

    def right_queries(self):
        return [phrasing.format(**vars(self)) for phrasing in _PHRASINGS]

    def right_query(self, rng):
        return rng.choice(_PHRASINGS).format(**vars(self))

    def wrong_query(self, rng):
        change = rng.choice(
            [
                {"origin": self.destination, "destination": self.origin},
                {"time": f"{int(self.time[:2]) + 1}{self.time[2:]}"},
                {"destination": "the shops"},
                {"timing": "arrive by" if self.timing == "leave after" else "leave after"},
                {"time": f"{self.time} in the grey Skoda, contact number 07700900123"},
            ]
        )
        return rng.choice(_PHRASINGS).format(**vars(self) | change)

    def record(self, name, service="taxi"):
        """In the layout of MultiWOZ 2.2."""
        time_slot = "taxi-leaveat" if self.timing == "leave after" else "taxi-arriveby"
        exchanges = [
            (f"Hello, I need a taxi from {self.origin} please.", "taxi-departure", self.origin, "Where to?"),
            (f"I am going to {self.destination}.", "taxi-destination", self.destination, "And at what time?"),
            (
                f"I would like to {self.timing} {self.time}, if that is possible.",
                time_slot,
                self.time,
                "A grey Skoda is booked. The contact number is 07700900123.",
            ),
            ("Thank you, that is all I need today. Goodbye.", None, None, "Have a pleasant trip."),
        ]
        turns, state = [], {}
        for said, slot, value, reply in exchanges:
            spans = []
            if slot:
                state = state | {slot: [value.lower()]}
                start = said.index(value)
                spans = [{"slot": slot, "start": start, "exclusive_end": start + len(value), "value": value}]
            frame = {"service": service, "slots": spans, "state": {"slot_values": state}}
            turns += [
                {"speaker": "USER", "utterance": said, "frames": [frame]},
                {"speaker": "SYSTEM", "utterance": reply, "frames": []},
            ]
        return {"dialogue_id": name, "services": [service], "turns": turns}


def ride_id(number):
    return f"RIDE{number}"


def write_rides(path, numbers, service="taxi"):
    numbers = range(numbers) if isinstance(numbers, int) else numbers
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([Ride.numbered(number).record(ride_id(number), service) for number in numbers]))
    return path


def is_right(dialogue_id, query):
    return query in Ride.numbered(int(dialogue_id.removeprefix("RIDE"))).right_queries()


def write_numbered(path, numbers):
    """As an export whose ids count from 1."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([Ride.numbered(number).record(str(at)) for at, number in enumerate(numbers, 1)]))
    return path


def write_chats(path, numbers):
    """As a log with no ids and no annotations."""
    roles = {"USER": "user", "SYSTEM": "assistant"}
    turns = (Ride.numbered(number).record("")["turns"] for number in numbers)
    chats = ([{"role": roles[turn["speaker"]], "content": turn["utterance"]} for turn in one] for one in turns)
    path.write_text("".join(json.dumps({"messages": chat, "services": ["taxi"]}) + "\n" for chat in chats))
    return path
