import os
import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from toqb_ray.tasks.domain_files import load_domain

SEEDED = settings(derandomize=True, deadline=None, max_examples=300, database=None)
PLACES = ["Alder Court", "Yew Mill", "Noodle Barn Fen End", "Noodle Barn Old Quay", "Cafe Two Two", "Tansy's Yard"]
PLACES += ["Orrery Hotel", "Orrery Restaurant"]
HOURS = "twelve one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
WORDINGS = {
    "leave": [
        "I need a taxi from {start} to {end}, leaving at {time}.",
        "Please have a cab pick me up at {start} at {time} and take me to {end}.",
        "I'm going to {end}. Could a taxi collect me from {start} at {time}?",
        "At {time} I want to leave {start} for {end} by taxi.",
    ],
    "arrive": [
        "I need a taxi from {start} to {end}, arriving by {time}.",
        "I must be at {end} by {time}; please book a cab from {start}.",
        "Can a taxi get me to {end} no later than {time}? I'm at {start}.",
        "{end} is my destination and I have to arrive before {time}, so send a taxi to pick me up at {start}.",
    ],
}
SLOTS = {"leave": "taxi-leaveat", "arrive": "taxi-arriveby"}


def spellings(minutes):
    hour, minute = divmod(minutes, 60)
    half, part = ("am", "morning") if hour < 12 else ("pm", "afternoon")
    spoken = {0: "{} o'clock", 15: "quarter past {}", 30: "half past {}", 45: "quarter to {1}"}[minute]
    words = spoken.format(HOURS[hour % 12], HOURS[hour % 12 + 1])
    clock = f"{hour % 12 or 12}:{minute:02}"
    return [f"{hour:02}:{minute:02}", f"{clock} {half}", f"{clock}{half.upper()}", f"{words} in the {part}"]


quarters = st.integers(4, 94).map(lambda quarter: quarter * 15)
trips = st.tuples(st.permutations(PLACES), quarters, st.sampled_from(sorted(WORDINGS)))
styles = st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from([str, str.lower, str.upper]))


def worded(start, end, minutes, role, style):
    wording, spelling, case = style
    return case(WORDINGS[role][wording].format(start=start, end=end, time=spellings(minutes)[spelling]))


def prepared_ride(prepare, start, end, minutes, role):
    slots = {"taxi-departure": start, "taxi-destination": end, SLOTS[role]: spellings(minutes)[0]}
    return prepare("taxi_single", (f"U: {worded(start, end, minutes, role, (0, 0, str))}", slots))


@SEEDED
@given(trips, styles)
def test_a_faithful_rewording_never_changes_the_verdict(prepare, trip, style):
    (start, end, *_), minutes, role = trip
    verdict = prepared_ride(prepare, start, end, minutes, role).check(worded(start, end, minutes, role, style))
    assert verdict.faults == ()
    assert [slot.value for slot in verdict.slots] == [start, end, spellings(minutes)[0]]


@SEEDED
@given(trips, styles, quarters)
def test_one_changed_value_always_does(prepare, trip, style, other_minutes):
    (start, end, other, *_), minutes, role = trip
    item = prepared_ride(prepare, start, end, minutes, role)
    other_role = "leave" if role == "arrive" else "arrive"
    changes = [(other, end, minutes, role), (start, other, minutes, role), (end, start, minutes, role)]
    changes += [(start, end, minutes, other_role), (start, end, other_minutes, role)]
    for change in changes:
        if change != (start, end, minutes, role):
            assert not item.check(worded(*change, style)).ok, change


PIECES = """no not from to at by half past 5 5:30 24:45 99:99 0 pm one two hundred thousand and with a the of for people
taxi hotel wifi same i mean on both pizza large . , ? : ' " <think> </think> ² ٣ 東京 \x1e \ud800 st 3rd dontcare yes"""
texts = st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=3), max_size=14).map(" ".join)
names = st.sampled_from(
    [*load_domain("taxi_multi").slots, *load_domain("food").slots, "hotel-name", "hotel-area", "other"]
)
lines = st.tuples(
    st.tuples(st.sampled_from(["U: ", "S: "]), texts).map("".join),
    st.dictionaries(names, st.lists(texts, max_size=2), max_size=3),
)


@SEEDED
@given(st.sampled_from(["taxi_single", "taxi_multi", "food"]), st.lists(lines, max_size=4), texts)
def test_no_text_or_annotation_raises(prepare, domain, dialogue, query):
    item = prepare(domain, *dialogue, "U: I need it for my oven.")
    for text in (query, *(line for line, _ in dialogue)):
        verdict = item.check(text)
        assert {slot.name for slot in verdict.slots} <= {slot.slot for slot in item.arguments}
        assert 0 <= verdict.coverage <= 1


def test_verdicts_do_not_depend_on_the_hash_seed(capsys):
    script = """
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.tasks.domain_files import built_in_domains, load_domain
from toqb_ray.tasks.kinds import task_for
for domain in map(load_domain, built_in_domains()):
    task = task_for(domain)
    for example in domain.examples if domain.task == "dialogues" else ():
        for source in (Dialogue("d", example.turns), task.source_of(example)):
            print([task.prepare(source).check(other.query) for other in domain.examples])
"""
    exec(script, {})
    env = os.environ | {"PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == capsys.readouterr().out
