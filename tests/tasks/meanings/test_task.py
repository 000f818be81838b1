import json
import re
from dataclasses import replace
from itertools import islice

import pytest

from tests.support.endpoint import query_in, ruling
from tests.support.in_process import work
from tests.support.product import table
from toqb_ray.checks.verdict import Fault
from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.corpora.meanings import parse_meaning
from toqb_ray.errors import UsageError
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.example_pools import with_pool
from toqb_ray.tasks.kinds import parse_domain, task_for
from toqb_ray.tasks.meanings.sampler import draws
from toqb_ray.tasks.task import Skip

SCHEMAS = ["home_automation", "productivity", "navigation", "shopping", "health_fitness"]
SHUTTLES = {
    "name": "shuttles",
    "task": "meanings",
    "voice": "request",
    "count": 6,
    "slots": {
        "start": {"kind": "name", "role": "from"},
        "end": {"kind": "name", "role": "to"},
        "leave": {"kind": "time", "role": "leave"},
        "arrive": {"kind": "time", "role": "arrive"},
    },
    "attributes": {name: {"values": ["Ashby", "Birkin", "Colne"]} for name in ("start", "end")},
    "intents": {"book": {"asks": ["book"], "required": ["start", "end"]}},
}
CONFIRM = parse_meaning("confirm(name[Stonewake], release_year[2015])").record()


def viggo(**prompt):
    domain = load_domain("viggo")
    return task_for(domain.model_copy(update={"prompt": domain.prompt.model_copy(update=prompt)}))


@pytest.mark.parametrize("name", SCHEMAS)
def test_draws_are_distinct_cover_the_schema_early_and_only_grow(name):
    task = task_for(domain := load_domain(name))
    usual, more = list(task.own_records(None)), list(task.own_records(2000))
    assert (len(usual), len({one.id for one in more}), more[:500]) == (500, 2000, usual)
    early = [parse_meaning(one.turns[0].text) for one in usual[: 2 * len(domain.intents)]]
    wanted = {(act, slot) for act, intent in domain.intents.items() for slot in intent.required + intent.optional}
    assert {(one.act, slot) for one in early for slot, _ in one.attributes} == wanted
    assert list(task.own_records_named([more[-1].id, "nonsense"])) == [more[-1]]


def test_a_small_schema_is_drawn_to_its_end_with_no_senseless_meaning():
    times = ["9 am", "1 pm", "17:00"]
    timed = {"asks": ["plan"], "required": ["leave", "arrive"], "cases": [{"leave": times, "arrive": times}]}
    domain = parse_domain(SHUTTLES | {"intents": SHUTTLES["intents"] | {"plan": timed}}, "file")
    pairs = [tuple(value for _, value in one.attributes) for one in draws(domain)]
    assert len(pairs) == len(set(pairs)) == 9
    assert all(one != other for one, other in pairs)
    assert {pair for pair in pairs if pair[0] in times} == {("9 am", "1 pm"), ("9 am", "17:00"), ("1 pm", "17:00")}


def test_the_seed_decides_the_draws():
    domain = load_domain("shopping")
    assert list(islice(draws(domain), 9)) != list(islice(draws(domain.model_copy(update={"seed": 1})), 9))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"intents": {"book": {"asks": ["book"], "required": ["when"]}}}, "'when' has no values"),
        ({"intents": {"book": {"required": ["end"]}}}, "a request needs `asks`"),
        ({"intents": {"book": {"asks": ["a"], "required": ["end"], "cases": [{"ends": ["b"]}]}}}, "'ends' is neither"),
        ({"count": None}, "say how many"),
        ({"attributes": {"start": {"values": ["a]"], "frames": ["from"]}}}, "needs one `_`"),
        ({"examples": [{"meaning": "book(", "query": "Book."}]}, "examples.0.meaning: the meaning is neither"),
    ],
)
def test_a_mistake_in_a_schema_is_named(change, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        parse_domain(SHUTTLES | change, "file")


@pytest.mark.parametrize(
    ("format_", "ending"),
    [
        ("s2s", "by Larkspindle?\n\nconfirm = yes | name = Stonewake | release_year = 2015\n"),
        ("qa", "by Larkspindle?\n\n[PROMPT]: confirm = yes | name = Stonewake | release_year = 2015\n[SENTENCE]:"),
        ("chat", "by Larkspindle?\nconfirm(name[Stonewake], release_year[2015])"),
    ],
)
def test_each_format_ends_with_the_nearest_example_and_the_item(format_, ending):
    task = viggo(format=format_, shots=2)
    text = "\n".join(message.content for message in task.prepare(CONFIRM).prompt().messages)
    assert text.endswith(ending)
    assert (text.count("Do you mean"), text.count("?"), task.sampling) == (2, 2, {"temperature": 0.7})


def test_an_answer_is_freed_of_its_label_and_of_further_examples():
    verdict = (
        viggo().prepare(CONFIRM).check("[SENTENCE]: You mean Stonewake, from 2015?\n\n[PROMPT]: confirm = y", True)
    )
    assert (verdict.query, verdict.faults) == ("You mean Stonewake, from 2015?", ())


def test_a_retry_names_the_faults_and_keeps_what_came_before():
    prepared = viggo().prepare(CONFIRM)
    first, retry = prepared.prompt().messages, prepared.prompt(1, [Fault("missing", "No year.")]).messages
    assert (first[:-1], retry[-1].content.endswith("- No year.")) == (retry[:-1], True)


def test_items_share_their_instruction_and_differ_in_style():
    task = task_for(load_domain("shopping"))
    prompts = [task.prepare(record).prompt().messages for record in task.own_records(60)]
    assert len({prompt[0] for prompt in prompts}) == 1
    assert len({prompt[-1].content.splitlines()[-1] for prompt in prompts}) == 6


def test_examples_may_come_from_another_domain_and_must_not_leak():
    prepared = with_pool(viggo(), ["triples"], Retrieval(shots=4), tuple, None).prepare(CONFIRM)
    assert "The Glass Orchard was directed by Odalys Brandt." in [one.content for one in prepared.prompt().messages]
    assert [one.kind for one in prepared.check("You mean the courtroom drama Stonewake, from 2015?", False).faults] == [
        "leaked"
    ]


def test_a_corpus_gives_examples_but_never_from_its_test_split(tmp_path):
    for split, name in (("train", "Ashby"), ("test", "Colne")):
        (tmp_path / f"{split}.csv").write_text(f"mr,ref\nconfirm(name[{name}]),Do you mean {name}?\n")
    task = with_pool(viggo(), [str(tmp_path)], None, tuple, None)
    assert [shot.answer for shot in task.prepare(CONFIRM).shots] == ["Do you mean Ashby?"]


def test_only_meanings_of_the_domains_intents_are_asked_for():
    task = task_for(load_domain("shopping"))
    assert list(task.items([Dialogue("talk", (Turn("user", "Hello"),))])) == []
    assert isinstance(task.prepare(CONFIRM), Skip)


def test_an_explicit_role_swapped_is_certain():
    prepared = task_for(parse_domain(SHUTTLES, "file")).prepare(
        parse_meaning("book(start[Ashby], end[Colne])").record()
    )
    faults = prepared.check("Book from Colne to Ashby.", False).faults
    assert [(one.kind, one.certain) for one in faults] == [("swapped", True)] * 2


def test_a_judges_approval_keeps_in_the_gold_what_the_rules_could_not_confirm(tmp_path, endpoint):
    (path := tmp_path / "m.csv").write_text('mr\n"give_opinion(name[Ashby], rating[good])"\n')
    endpoint.write = lambda body: "I rather enjoyed Ashby."
    endpoint.judge = lambda body: ruling("none" if query_in(body) == "I rather enjoyed Ashby." else "missing")
    rows = [
        work(tmp_path / judge, endpoint, 0, domains="viggo", input=str(path), judge=judge).queries.row(0, named=True)
        for judge in ("none", "sim")
    ]
    assert [(json.loads(row["calls"])[0]["arguments"], row["unchecked"], row["verified_by"]) for row in rows] == [
        ({"name": "Ashby"}, ["rating"], ["slots"]),
        ({"name": "Ashby", "rating": "good"}, [], ["slots", "judge"]),
    ]


def test_a_small_model_gets_three_examples_and_no_advice():
    messages = replace(viggo(), guided=True).prepare(CONFIRM).prompt(1, [Fault("missing", "No year.")]).messages
    assert (len(messages), messages[-1].content) == (8, "confirm; name: Stonewake; release year: 2015")


def test_references_are_judged_one_line_a_row_in_order(tmp_path, cli):
    rows = [("Ashby", "You mean Ashby?"), ("Colne", "You mean Ashby?"), ("[", "Hm?"), ("Ashby", "Ashby, right?")]
    (tmp_path / "m.csv").write_text("mr,ref\n" + "".join(f'confirm(name[{name}]),"{text}"\n' for name, text in rows))
    result = cli("verify", "--domain", "viggo", "--input", tmp_path / "m.csv", "--references")
    assert [json.loads(line)["ok"] for line in result.stdout.splitlines()] == [True, False, False, True]


def test_a_schema_runs_with_no_input_and_a_larger_limit_buys_only_the_rest(tmp_path, endpoint, cli):
    def write(body):
        prompt = body["messages"][-1]["content"]
        places = re.findall(r"\[(\w+)\]", prompt)
        return "Book from {} to {}.".format(*(places if "rejected" in prompt else places[::-1])) if places else None

    endpoint.write = write
    (tmp_path / "shuttles.yaml").write_text(json.dumps(SHUTTLES))
    run = ("run", "--domain", tmp_path / "shuttles.yaml", "--output", tmp_path / "out", "--candidates", 1)
    for limit in (2, 5):
        result = cli(*run, "--model", "sim", "--base-url", endpoint.url, "--limit", limit, "--judge", "none")
        assert result.returncode == 0, result.stderr
    queries = table(tmp_path / "out", "queries")
    assert (queries.height, len(endpoint.generations), set(queries["intent"])) == (5, 10, {"book"})
    for query, slots, calls in queries.select("query", "slots", "calls").rows():
        assert query == "Book from {start} to {end}.".format(**json.loads(calls)[0]["arguments"])
        assert query == "Book from {start} to {end}.".format(**{slot["name"]: slot["value"] for slot in slots})
