import json
import random
from pathlib import Path

import pytest

from toqb_ray.cli.main import main
from toqb_ray.tasks.domain_files import load_domain

PORTS = ["Aldmoor", "Brackwater", "Cinder Bay", "Dunmere", "Eastholm", "Farrow Point"]


def crossing(number):
    """A service that no built-in domain knows, with slot names that give little away."""
    rng = random.Random(number)
    here, there = rng.sample(PORTS, 2)
    said = {
        "port_a": here,
        "port_b": there,
        "leaves": f"{rng.randrange(1, 12)}:30 pm",
        "when": f"March {rng.randrange(4, 20)}th",
        "party": str(rng.randrange(2, 6)),
        "deck": rng.choice(["upper", "lower"]),
        "has_cabin": "True",
        "odd: #key": f"${rng.randrange(50, 99)}",
    }
    text = "I need a ferry from {} to {} leaving at {} on {} for {} passengers on the {} deck with a cabin".format(
        *said.values()
    )
    state = {"slot_values": {name: [value] for name, value in said.items()}}
    offer = {"service": "Ferries_1", "actions": [{"slot": "vessel", "values": ["Kittiwake"]}]}
    turns = [
        {
            "speaker": "USER",
            "utterance": f"{text}, under {said['odd: #key']}.",
            "frames": [{"service": "Ferries_1", "state": state}],
        },
        {"speaker": "SYSTEM", "utterance": "You are on the Kittiwake.", "frames": [offer]},
    ]
    return {"dialogue_id": str(number), "services": ["Ferries_1"], "turns": turns}


@pytest.fixture
def domain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    other = crossing(99) | {"services": ["Buses_1"]}
    Path("logs.json").write_text(json.dumps([*map(crossing, range(40)), other]))

    def domain(*arguments):
        code = main(["domain", *arguments])
        return code, " ".join("".join(capsys.readouterr()).split())

    return domain


def test_a_new_domain_gets_kinds_and_roles_from_the_corpus_and_works(domain):
    assert domain("new", "boats", "--input", "logs.json", "--service", "Ferries_1")[0] == 0
    assert {name: (rule.kind, rule.role, rule.cues[:1]) for name, rule in load_domain("boats.yaml").slots.items()} == {
        "port_a": ("name", "from", ()),
        "port_b": ("name", "to", ()),
        "leaves": ("time", "leave", ()),
        "when": ("date", None, ()),
        "party": ("count", None, ("passengers",)),
        "deck": ("choice", None, ()),
        "has_cabin": ("flag", None, ("cabin",)),
        "odd: #key": ("money", None, ()),
        "vessel": ("result", None, ()),
    }
    code, printed = domain("check", "boats.yaml", "--input", "logs.json")
    assert code == 0
    for finding in ("40 of 41 dialogues match", "User: I need a ferry", "verified: none", "slot in 40 of 40"):
        assert finding in printed
    assert "port_a 40/40 40/40" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["boats"], "Choose with --service: Ferries_1 (40), Buses_1 (1)"),
        (["boats", "--service", "Ferry_1"], "Did you mean 'Ferries_1'?"),
        (["../boats"], "cannot name a folder"),
        (["ferries"], "Cannot write ferries.yaml: File exists"),
    ],
)
def test_a_new_domain_is_refused_with_the_reason(domain, arguments, message):
    Path("ferries.yaml").write_text("mine")
    code, printed = domain("new", *arguments, "--input", "logs.json")
    assert (code, message in printed, Path("ferries.yaml").read_text()) == (2, True, "mine")


def test_a_check_reports_every_mistake_at_once(domain):
    Path("bad.yaml").write_text("slots: {a: tiem, b: {kind: flag}}\nprompt: {shots: few}\nalias: {}")
    code, printed = domain("check", "bad.yaml")
    assert code == 2
    assert all(place in printed for place in ("slots.a.kind:", "slots.b:", "prompt.shots:", "Did you mean 'aliases'?"))


def test_a_check_names_the_slots_that_can_never_be_verified(domain):
    Path("loose.yaml").write_text("slots: {prot_a: name, deck: time}")
    printed = domain("check", "loose.yaml", "--input", "logs.json")[1]
    for finding in (
        "prot_a: no dialogue here has it. Did you mean 'port_a'?",
        "not read as a time",
        "has_cabin: it is a yes",
    ):
        assert finding in printed


def test_a_table_with_its_own_names_is_drafted_with_them(domain):
    Path("chats.csv").write_text(
        "Case no,Who,Said\n1,Kundin,My parcel is late.\n1,Anna,Sorry!\n2,Kunde,Cancel order 7.\n"
    )
    code, message = domain("new", "support", "--input", "chats.csv")
    assert (code, "--table dialogue_id=" in message) == (2, True)
    names = ["dialogue_id=Case no", "speaker=Who", "text=Said", "user=Kundin", "user=Kunde", "system=*"]
    assert domain("new", "support", "--input", "chats.csv", "--table", *names)[0] == 0
    assert "2 of 2 dialogues match" in domain("check", "support.yaml", "--input", "chats.csv")[1]


def test_identifiers_are_drafted_with_whole_samples_and_waived_slots_are_shown(domain):
    def chat(n):
        said = {"order": f"4821{n}", "phone": f"07700 90013{n}", "email": f"annabel.longname{n}@example.com"}
        text = f"Cancel order {said['order']} but ring {said['phone']} or write to {said['email']}"
        slots = json.dumps(said | {"topic": "billing"}).replace('"', '""')
        return f'{n},user,{text},"{slots}"\n{n},system,Done.,\n'

    Path("chats.csv").write_text("id,speaker,text,slots\n" + "".join(map(chat, range(5))))
    assert domain("new", "help", "--input", "chats.csv", "--personal-data", "keep")[0] == 0
    kinds = {name: rule.kind for name, rule in load_domain("help.yaml").slots.items()}
    assert kinds == {"order": "identifier", "phone": "identifier", "email": "identifier", "topic": "choice"}
    assert "annabel.longname0@example.com | annabel.longname1@example.com\n" in Path("help.yaml").read_text()
    printed = domain("check", "help.yaml", "--input", "chats.csv")[1]
    assert "topic: required in 0 of 5 dialogues" in printed
    assert "phone 5/5 5/5" in printed
