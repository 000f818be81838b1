"""One variant against its plain query, and the names that variants have. The queries are model-written."""

import json

import pytest

from tests.support.dialogues import call, prepared, task_with
from toqb_ray.engine.preflight import draft_job, load_tasks
from toqb_ray.errors import UsageError
from toqb_ray.settings import load_settings
from toqb_ray.tasks.variants.names import variant_named
from toqb_ray.tasks.variants.prepared import PreparedVariant

ARGUMENTS = {"full_name": "Ana Bell", "order": "7470634585", "email": "ana.bell@example.com", "copies": 2}
PLAIN = "I am Ana Bell. Please send 2 copies of the invoice for order 7470634585 to ana.bell@example.com."
SPANISH = "Soy Ana Bell. Envíen 2 copias de la factura del pedido 7470634585 a ana.bell@example.com."
INVOICE = prepared(task_with(), (f"U: {PLAIN}", call("send_invoice", **ARGUMENTS)))


def variant(name, item=INVOICE, plain=PLAIN):
    return PreparedVariant(variant_named(name, {}), item, item.check(plain))


@pytest.mark.parametrize(
    ("name", "query"),
    [
        ("es", SPANISH),
        ("ja", "Ana Bellです。注文7470634585の請求書を2部、ana.bell@example.comに送ってください。"),
        ("terse", "Ana Bell, send 2 invoice copies, order 747-063-4585, to ana.bell@example.com"),
        ("spoken", "hey it's Ana Bell, send two copies of the invoice for order 7470634585 to ana.bell@example.com"),
        ("verbose", f"Hello there, I hope that you can help me with something. {PLAIN} Thank you very much."),
    ],
)
def test_a_right_variant_reaches_the_judge_with_the_plain_gold(name, query):
    verdict = variant(name).check(query)
    assert not verdict.refuted
    assert [one.as_json() for one in verdict.calls] == [{"name": "send_invoice", "arguments": ARGUMENTS}]


@pytest.mark.parametrize(
    ("name", "query", "kind"),
    [
        ("es", "Ana Bell here: send 2 copies of my invoice for 7470634585 to ana.bell@example.com", "wrong_variant"),
        ("en", PLAIN.lower().replace(". ", ", "), "wrong_variant"),
        ("terse", f"{PLAIN} Thanks.", "wrong_variant"),
        ("verbose", "Ana Bell, send 2 invoice copies, order 7470634585, to ana.bell@example.com", "wrong_variant"),
        ("spoken", f"hey, {PLAIN}", "wrong_variant"),
        ("es", SPANISH.replace("Bell.", "Campana.").replace("ana.bell@", "ana.campana@"), "missing"),
        ("es", SPANISH.replace("Ana Bell", "Ana Campana"), "missing"),
        ("ja", "アナ・ベルです。注文7470634585の請求書を2部、ana.bell@example.comに送ってください。", "missing"),
        ("es", SPANISH.replace("4585", "45851"), "missing"),
        ("es", SPANISH.replace("example", "ejemplo"), "missing"),
        ("es", "", "not_a_request"),
    ],
)
def test_another_wording_or_a_changed_name_or_code_is_certainly_wrong(name, query, kind):
    assert kind in {fault.kind for fault in variant(name).check(query).faults if fault.certain}


def test_a_dialogue_in_spanish_can_have_a_spanish_variant():
    item = prepared(task_with(), "U: No me funciona el router, no tengo red")
    plain = "No me funciona el router y no tengo red."
    assert not variant("es", item, plain).check("No tengo red, no me funciona el router.").refuted


def test_a_title_in_english_does_not_make_a_translation_english():
    plain = "Play The Way We Think Of It."
    assert not variant("it", prepared(task_with(), f"U: {plain}"), plain).check("Metti The Way We Think Of It.").refuted


def test_the_users_name_is_kept_though_no_call_has_it():
    plain = "My name is Rosa Green, and my lamp is broken."
    spanish = variant("es", prepared(task_with(), f"U: {plain}"), plain)
    refuted = [spanish.check(f"Soy Rosa {name} y mi lámpara está rota.").refuted for name in ("Green", "Verde")]
    assert refuted == [False, True]


@pytest.mark.parametrize(
    ("domain", "source", "plain"),
    [
        ("viggo", "inform(name[Yew Quest], release_year[1999])", "Yew Quest came out in 1999."),
        ("utterances", "I saw that Yew Quest came out in 1999.", "I saw that Yew Quest came out in 1999."),
    ],
)
def test_the_other_tasks_leave_a_translation_to_the_judge_too(domain, source, plain):
    japanese = variant("ja", prepared(domain, f"U: {source}"), plain)
    verdict = japanese.check("Yew Questは1999年に発売されました。")
    assert not verdict.refuted
    assert f'Plain query: "{plain}"' in japanese.ruling_prompt(verdict).messages[-1].content


def test_an_optional_value_is_in_a_variant_exactly_if_it_is_in_the_plain_query():
    task = task_with(slots={"dish": "choice", "size": {"kind": "choice", "optional": True}})
    item = prepared(task, ("U: I would like to order a jumbo ramen.", {"dish": "ramen", "size": "jumbo"}))
    with_it, without = (variant("terse", item, f"I would like to order a {one}ramen.") for one in ("jumbo ", ""))
    assert with_it.check("Order jumbo ramen").ok
    assert without.check("Order ramen").ok
    assert [fault.kind for fault in with_it.check("Order ramen").faults] == ["missing"]
    assert [fault.kind for fault in without.check("Order jumbo ramen").faults] == ["invented"]


def test_the_writer_is_told_what_to_keep_and_sees_nothing_but_the_plain_query():
    item = prepared(task_with(), (f"U: {PLAIN}", call("send_invoice", **ARGUMENTS)), "S: Sent, as ZX81KQ7.")
    asked, _, kept = variant("de", item).prompt().messages[-1].content.partition("\n\nKeep as written: ")
    assert asked == f"The plain query: {PLAIN}"
    assert json.loads(kept) == ["Ana Bell", "7470634585", "ana.bell@example.com"]


def test_a_judge_cannot_give_a_variant_other_gold():
    spanish = variant("es")
    verdict = spanish.check(SPANISH)
    assert spanish.with_gold(verdict, [("send_invoice", ARGUMENTS | {"copies": "2"})]) == verdict
    changed = spanish.with_gold(verdict, [("send_invoice", ARGUMENTS | {"copies": 3})])
    assert ([fault.kind for fault in changed.faults], changed.calls) == (["wrong_value"], verdict.calls)


def variants_of(names, **settings):
    settings = load_settings(None, {"domains": "taxi_single", "model": "sim", "variants": names} | settings)
    job = draft_job(settings, load_tasks(settings), None)
    return {name: [variant.name for variant in task.variants] for name, task in job.tasks.items()}


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        (["tesre"], {}, "There is no variant 'tesre'. Did you mean 'terse'?"),
        (["Spanish"], {}, "Did you mean 'es'?"),
        (["pt_br"], {}, "Did you mean 'pt-BR'?"),
        (["xq"], {}, "Choose from terse, spoken, verbose, or a language's code"),
        (["terse", "es", "spoken"], {"judge": "none"}, "Only a judge can verify these variants: es, spoken"),
        (["terse"], {"model": None}, "The embedded model is too small"),
    ],
)
def test_what_cannot_be_made_or_verified_is_refused(names, settings, message):
    with pytest.raises(UsageError, match=message):
        variants_of(names, **settings)


def test_a_style_is_for_the_domains_that_describe_it(tmp_path):
    (path := tmp_path / "own.yaml").write_text("extends: taxi_single\nvariants: {grumpy: Impatient and curt.}")
    found = variants_of(["grumpy", "zh-Hant", "grumpy"], domains=["taxi_single", str(path)])
    assert found == {"taxi_single": ["zh-Hant"], "own": ["grumpy", "zh-Hant"]}


@pytest.mark.parametrize("styles", ["{es: Grumpy.}", "{plain: Grumpy.}", "{a~b: Grumpy.}", "{grumpy: ' '}"])
def test_a_style_needs_a_name_of_its_own_and_a_description(tmp_path, styles):
    (path := tmp_path / "own.yaml").write_text(f"extends: taxi_single\nvariants: {styles}")
    with pytest.raises(UsageError, match="variants"):
        variants_of([], domains=str(path))
