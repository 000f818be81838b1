import json

import pytest

from tests.support.asdc import asdc_files, write_asdc
from tests.support.endpoint import Endpoint
from tests.support.in_process import work
from tests.support.product import table
from toqb_ray.corpora.dialogue import ActiveIntent, Dialogue, Slot, Turn
from toqb_ray.errors import UsageError
from toqb_ray.language import japanese
from toqb_ray.store.objects.locations import open_store
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.domain_task import item_of
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.rows import Rows, stored_source
from toqb_ray.tasks.task import Skip

SLOTS = Slot("people", ("2",)), Slot("day", ("Friday",), span=(19, 25))
TALK = Dialogue(
    "d1",
    (
        Turn("user", "I need an inn."),
        Turn("system", "One moment."),
        Turn("system", "How about the Alder?"),
        Turn("user", "Book it for 2. For Friday.", SLOTS),
        Turn("user", " "),
        Turn("user", "Thanks!"),
    ),
    split="dev",
)
ANSWERS = {
    "5月3日から2泊したいです。": "5月3日から2泊したい。",
    "それでお願いします。": "滝が見える宿を探してほしい。",
    "朝食はいりません。": "朝食はいらない。",
}


def task(context=1, guided=False):
    return task_for(load_domain("utterances").model_copy(update={"context": context}), guided)


def answer(body):
    return next(
        (text for said, text in ANSWERS.items() if f"Sentence:\n{said}" in body["messages"][-1]["content"]), "NOTHING"
    )


@pytest.mark.parametrize(
    ("context", "before"),
    [(0, []), (1, ["One moment. How about the Alder?"]), (5, ["I need an inn.", "One moment. How about the Alder?"])],
)
def test_each_user_sentence_is_a_source_with_its_context(context, before):
    sources = dict(task(context).sources(TALK))
    assert list(sources) == ["dev/d1.0-0", "dev/d1.3-0", "dev/d1.3-1", "dev/d1.5-0"]
    source = sources["dev/d1.3-1"]
    assert (source.id, source.split) == ("d1", "dev")
    assert [turn.text for turn in source.turns] == [*before, "Book it for 2.", "For Friday."]


def test_a_description_carries_the_slots_of_its_own_sentence():
    prepared = task().prepare(dict(task().sources(TALK))["dev/d1.3-1"])
    verdict = prepared.check("I want to book the Alder for 2 for Friday.", False)
    assert (verdict.ok, [(slot.name, slot.value) for slot in verdict.slots]) == (True, [("day", "Friday")])


def booking(service, intents):
    slots = Slot("people", ("2",), service), Slot("time", ("7:30 pm",), service)
    turns = Turn("user", "I need a table.", intents=intents), Turn("system", "For how many at the Alder?")
    return list(task().sources(Dialogue("d", (*turns, Turn("user", "For 2 at 7:30 pm.", slots)))))[-1][1]


@pytest.mark.parametrize(
    ("service", "intents", "name"),
    [
        ("dining", (ActiveIntent("BookTable", "dining"), ActiveIntent("GetRide", "rides")), "BookTable"),
        ("dining", (), "dining"),
        ("", (), "utterances"),
    ],
)
def test_the_gold_is_typed_and_named_by_the_active_intent_even_once_stored(service, intents, name):
    source = booking(service, intents)
    row = json.loads(Rows(item_of("d", source), 0, "sim").skipped(Skip("", source)).tables["items"])
    for prepared in map(task().prepare, (source, stored_source(row))):
        verdict = prepared.check("I want the Alder for two at 7:30 pm.", False).without_inferred()
        assert [call.as_json() for call in verdict.calls] == [
            {"name": name, "arguments": {"people": 2, "time": "19:30"}}
        ]
        spans = [one.evidence for one in verdict.arguments]
        assert [source.turns[at.turn].text[at.start : at.end] for at in spans] == ["2", "7:30 pm"]
        assert (verdict.ok, list(prepared.call_names)) == (True, [name])


def test_a_value_that_the_rules_do_not_find_in_a_description_is_inferred():
    verdict = task().prepare(booking("dining", ())).check("I want the Alder for two.", False)
    assert [(one.slot, one.inferred) for one in verdict.arguments] == [("people", False), ("time", True)]


def test_a_japanese_sentence_has_gold_too():
    source = Dialogue("d", (Turn("user", "京都の宿を探しています。", (Slot("area", ("京都",)),)),))
    (argument,) = task().prepare(source).check("京都の宿を探してほしい。", False).without_inferred().arguments
    assert (argument.value, argument.evidence.start, argument.evidence.end) == ("京都", 0, 2)


def test_the_judge_supplies_the_gold_of_a_sentence_with_no_annotations():
    prepared = task().prepare(Dialogue("d", (Turn("user", "I need an inn in Ely."),)))
    verdict = prepared.check("I need an inn in Ely.", False)
    assert (verdict.ok, verdict.calls, prepared.call_names) == (True, None, None)
    (call,) = prepared.with_gold(verdict, [("find_inn", {"town": "Ely"})]).calls
    assert call.as_json() == {"name": "find_inn", "arguments": {"town": "Ely"}}


def test_a_meaning_has_no_sentences():
    assert not list(task().sources(Dialogue("m", (Turn("meaning", "inform(name[Alder])"),))))


def test_prompts_share_their_start_and_a_retry_names_the_faults():
    first, second = (task().prepare(source) for _, source in list(task().sources(TALK))[:2])
    assert first.prompt().messages[:-1] == second.prompt().messages[:-1]
    faults = second.check("I want to book it for 2.", False).faults
    assert '"it" refers' in second.prompt(1, faults).messages[-1].content


def test_a_small_model_is_shown_the_context_only_where_it_is_needed():
    guided = task(guided=True)
    for sentence, shown in (("Book it for 2.", True), ("I need a cheap inn.", False)):
        prepared = guided.prepare(Dialogue("d", (Turn("system", "How about the Alder?"), Turn("user", sentence))))
        assert ("Alder" in prepared.prompt().messages[-1].content) == shown


def test_nothing_to_describe_is_skipped_whether_rules_or_the_model_say_so(tmp_path):
    turns = [("user", "Hello!"), ("assistant", "The parcel has been sent."), ("user", "Okay.")]
    (chat := tmp_path / "chat.json").write_text(json.dumps({"messages": [{"role": r, "content": c} for r, c in turns]}))
    with Endpoint(write=answer) as endpoint:
        worked = work(tmp_path, endpoint, 0, domains="utterances", input=str(chat), judge="none")
    assert worked.rejected.select("status", "attempts").rows() == [("skipped", 0), ("skipped", 1)]


def test_examples_come_from_a_pool_of_other_dialogues(tmp_path):
    others = {
        name: data.replace(b"t.001", b"t.002").replace("滝".encode(), "湖".encode())
        for name, data in asdc_files().items()
    }
    corpus, pool = write_asdc(open_store(f"{tmp_path}/in")), write_asdc(open_store(f"{tmp_path}/pool"), others)
    with Endpoint(write=answer) as endpoint:
        work(tmp_path, endpoint, 0, domains="asdc", input=corpus, examples=[pool], judge="none")
    messages = next(
        call.body["messages"] for call in endpoint.generations if call.prompt.endswith("それでお願いします。")
    )
    assert messages[-2]["content"] == "湖が見える宿が良い。湖が見える宿を探してほしい。"


def test_japanese_without_its_extra_is_refused_before_any_spending(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr(japanese, "is_installed", lambda: False)
    with pytest.raises(UsageError, match=r"toqb-ray\[japanese\]"):
        work(tmp_path, endpoint, 0, domains="asdc", input=write_asdc(open_store(f"{tmp_path}/in")))
    assert not endpoint.generations


def test_a_japanese_corpus_goes_from_run_to_export(tmp_path, cli):
    corpus, output = write_asdc(open_store(f"{tmp_path}/in")), tmp_path / "out"
    with Endpoint(write=answer) as endpoint:
        model = ["--model", "sim", "--base-url", endpoint.url, "--judge", "none"]
        done = cli("run", "--domain", "asdc", "--input", corpus, "--output", output, *model)
    assert done.returncode == 0, done.stderr
    assert sorted(table(output, "queries")["query"]) == sorted(ANSWERS.values())
    assert table(output, "rejected").select("id", "status").rows() == [("dev/t.001.1-0", "skipped")]
    assert "滝が見える宿を探してほしい" in (output / "report.html").read_text()
    figures = json.loads(cli("stats", output, "--json").stdout)["asdc"]
    assert figures["words"]["p10"] == 4 and 0.8 < figures["generation"]["measures"]["rouge_1"]["published"] < 1
    cli("export", output, "--format", "jsonl", "--to", tmp_path / "to", "--word", "見える宿")
    assert json.loads((tmp_path / "to/toqb_asdc.jsonl").read_text())["id"] == "dev/t.001.3-0"


def test_verify_judges_the_references_of_each_sentence(tmp_path, cli):
    done = cli("verify", "--domain", "asdc", "--input", write_asdc(open_store(str(tmp_path))), "--references")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["id"][-3:], row["ok"], row["measures"]["rouge_l"]) for row in rows] == [
        (place, True, 1) for place in ("1-1", "3-0", "3-1")
    ]
