"""Personal data through whole commands: it reaches no request, no stored file and no printed line."""

import gzip
import io
import json
import re
import secrets
import shutil
from pathlib import Path

import polars as pl
import pytest

import toqb_ray
from tests.support.endpoint import error, query_in, ruling
from tests.support.product import reject, toqb
from toqb_ray.cli.main import main
from toqb_ray.corpora.public import fetch
from toqb_ray.corpora.public.download import blob_hash
from toqb_ray.engine.planning import parallel_reading, reading
from toqb_ray.errors import UsageError
from toqb_ray.privacy import pseudonymiser
from toqb_ray.privacy.detection import name_model
from toqb_ray.store.objects.locations import open_store

PEOPLE = ["Tobias Renwick", "imogen thackeray", "Oluwaseun Adeyemi"]
SECRETS = re.compile(r"(?i)tobias|renwick|imogen|thackeray|oluwaseun|adeyemi|post\.test|larch|5512\d{4}")
SAID = re.compile(r"My name is (.+?), account (\d+)\. Send my order to (.+?) and write to (\S+)")


def request_of(number):
    name = PEOPLE[number % 3]
    return name, str(55120000 + number), f"{number + 11} Larch Road", f"{name.split()[0].lower()}{number}@post.test"


def query_of(name, account, address, email):
    return f"My name is {name}, account {account}. Send my order to {address} and write to {email}"


def write_chats(path, numbers, name="c{}".format):
    def record(number):
        arguments = dict(zip(("customer_name", "account_id", "address", "email"), request_of(number), strict=True))
        call = {"type": "function", "function": {"name": "send_order", "arguments": json.dumps(arguments)}}
        user = {"role": "user", "content": query_of(*request_of(number))}
        reply = {"role": "assistant", "content": f"Done, {request_of(number)[0].split()[0]}.", "tool_calls": [call]}
        return {"id": name(number), "messages": [user, reply]}

    path.write_text("".join(json.dumps(record(number)) + "\n" for number in numbers))
    return path


@pytest.fixture
def job(tmp_path, endpoint):
    (tmp_path / "shop.yaml").write_text("description: Orders\n")
    endpoint.write = lambda body: said[0] if (said := SAID.search(body["messages"][-1]["content"])) else "OK"
    files = {"domains": str(tmp_path / "shop.yaml"), "input": str(write_chats(tmp_path / "chats.jsonl", range(6)))}
    return files | {"output": str(tmp_path / "out"), "model": "sim", "base_url": endpoint.url, "judge": "none"}


def flags(job, *leave_out):
    names = {name: f"--{name.replace('_', '-').replace('domains', 'domain')}" for name in job if name not in leave_out}
    return [part for name, flag in names.items() for part in (flag, job[name])]


def sent(endpoint):
    return json.dumps([call.body for call in endpoint.calls])


def stored(output):
    """Every file's content, unpacked."""
    store = open_store(str(output))

    def text(name, data):
        if name.endswith(".parquet"):
            return pl.read_parquet(io.BytesIO(data)).write_json()
        return (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode(errors="replace")

    return "\n".join(text(name, store.get(name)) for name in store.sizes(""))


def printed(capsys):
    return " ".join("".join(capsys.readouterr()).split())


@pytest.fixture
def forget_process(monkeypatch):
    """Drops what a new process would not have, without the cost of starting one."""

    def forget():
        monkeypatch.setattr("toqb_ray.privacy.key._OF_THIS_PROCESS", secrets.token_hex())
        monkeypatch.setattr(pseudonymiser, "_tags", {})

    return forget


def test_no_request_file_or_line_has_an_original_and_a_rerun_buys_nothing(
    job, endpoint, place, tmp_path, capsys, forget_process
):
    job |= {"output": place}
    staged = []
    endpoint.intercept = lambda *_: staged.append(stored(place)) if len(endpoint.calls) == 2 else None
    assert main(["run", *flags(job)]) == 0
    assert main(["export", place, "--format", "jsonl", "--to", str(tmp_path / "export")]) == 0
    said, queries = printed(capsys), toqb_ray.load(place)
    assert queries.height == 6 and all(SAID.fullmatch(query) for query in queries["query"])
    for query, calls in queries.select("query", "calls").rows():
        assert tuple(json.loads(calls)[0]["arguments"].values()) == SAID.fullmatch(query).groups()
    assert staged and not SECRETS.search(
        "".join([sent(endpoint), stored(place), stored(tmp_path / "export"), said, *staged])
    )
    counted = "account 6, address 6, email 6, name 6. Detection can miss some."
    assert counted in said and counted in (tmp_path / "export/README.md").read_text()
    assert open_store(place).get("privacy/key").decode().strip() not in stored(tmp_path / "export")

    bought = len(endpoint.generations)
    write_chats(Path(job["input"]), [6, *range(6)])
    forget_process()
    assert main(["run", *flags(job)]) == 0
    assert len(endpoint.generations) == bought + 1


def test_a_row_is_the_same_one_under_any_key_or_with_none(job, tmp_path):
    write_chats(Path(job["input"]), range(3), name=lambda _: None)
    choices = [{}, {}, {"personal_data": "keep"}]
    outputs = [toqb_ray.run(**job | one | {"output": tmp_path / str(at)}).output for at, one in enumerate(choices)]
    assert len({tuple(toqb_ray.load(output)["id"]) for output in outputs}) == 1
    assert len({tuple(toqb_ray.load(output)["query"]) for output in outputs}) == 3
    assert toqb_ray.load(outputs[2])["query"][0] == query_of(*request_of(0))


def test_tasks_give_the_stand_ins_that_one_process_does_and_stored_tags_spare_the_model(job, tmp_path, monkeypatch):
    monkeypatch.setenv("TOQB_PRIVACY_KEY", "sixteen characters")
    write_chats(Path(job["input"]), range(50))
    with Path(job["input"]).open("a") as file:
        file.write(json.dumps({"messages": [{"role": "user", "content": f"{query_of(*request_of(0))} or Anneliese"}]}))
    here = toqb_ray.load(toqb_ray.run(**job).output)
    assert not (Path(job["output"]) / "privacy/key").exists() and "Anneliese" not in stored(job["output"])

    with monkeypatch.context() as patch:
        patch.setattr(pseudonymiser, "_tags", {})
        patch.setattr(name_model, "tag", lambda phrases: pytest.fail("the model ran again") if phrases else [])
        Path(job["input"]).touch()
        assert toqb_ray.run(**job).spend.requests == 0

    for module, name in [
        (parallel_reading, "PRIVATE_BYTES_READ_HERE"),
        (parallel_reading, "LARGE_PRIVATE_BYTES"),
        (reading, "LARGE_PRIVATE_BYTES"),
    ]:
        monkeypatch.setattr(module, name, 10_000)
    monkeypatch.setattr(name_model, "tag", lambda phrases: pytest.fail("the driver ran the model") if phrases else [])
    assert toqb_ray.load(toqb_ray.run(**job | {"output": tmp_path / "tasks"}).output).equals(here)


def test_a_missing_or_changed_key_stops_the_run_before_it_buys(job, endpoint, monkeypatch, capsys, forget_process):
    toqb_ray.run(**job)
    bought, key = len(endpoint.calls), Path(job["output"], "privacy/key")
    assert (key.stat().st_mode & 0o077, key.with_name(".gitignore").read_text()) == (0, "key\n")
    write_chats(Path(job["input"]), range(7))
    monkeypatch.setenv("TOQB_PRIVACY_KEY", "some other long secret")
    with pytest.raises(UsageError, match="is not that key"):
        toqb_ray.run(**job)
    monkeypatch.delenv("TOQB_PRIVACY_KEY")
    secret = key.read_text()
    key.unlink()
    forget_process()
    assert main(["run", *flags(job)]) == 2 and "Set TOQB_PRIVACY_KEY" in printed(capsys)
    assert len(endpoint.calls) == bought
    monkeypatch.setenv("TOQB_PRIVACY_KEY", secret)
    assert toqb_ray.run(**job).spend.requests <= 2  # with its probe
    shutil.rmtree(key.parent)
    with pytest.raises(UsageError, match="privacy is missing"):
        toqb_ray.run(**job)


def test_an_output_that_kept_its_data_asks_for_a_choice(job, endpoint, capsys):
    toqb_ray.run(**job, personal_data="keep")
    bought = len(endpoint.calls)
    assert main(["run", *flags(job), "--price", "1000", "1000"]) == 3
    said = printed(capsys)
    assert "6 of the first 6 items would change" in said and "$" in said and not SECRETS.search(said)
    assert (main(["run", *flags(job), "--personal-data", "keep"]), len(endpoint.calls)) == (0, bought)
    assert "6 of 6 items hold their input's text as it is" in printed(capsys)
    assert main(["run", *flags(job), "--personal-data", "replace"]) == 0
    assert not SECRETS.search(toqb_ray.load(job["output"], "items").write_json())
    assert main(["run", *flags(job)]) == 0


def test_a_rejected_query_stays_rejected_when_only_its_dialogue_gets_stand_ins(job, endpoint):
    turns = [{"role": "user", "content": "Cancel my order"}, {"role": "assistant", "content": "Ring (614) 228-9041"}]
    Path(job["input"]).write_text(json.dumps({"id": "c0", "messages": turns}))
    endpoint.write = lambda _: "Cancel my order"
    reject(toqb_ray.run(**job, personal_data="keep").output, ["c0"])
    toqb_ray.run(**job, personal_data="replace")
    assert toqb_ray.load(job["output"], "items")["replaced"].to_list() == [["phone"]]
    assert "Rejected in review" in toqb_ray.load(job["output"], "rejected")["reason"].item()


def test_an_error_that_echoes_the_prompt_and_an_id_that_is_an_email_leak_nothing(job, endpoint, capsys):
    write_chats(Path(job["input"]), range(3), name=lambda number: request_of(number)[3])
    endpoint.intercept = lambda _, body: (
        error(400, f"Flagged: {said[0]}", code="content_filter")
        if (said := SAID.search(body["messages"][-1]["content"]))
        else None
    )
    assert main(["run", *flags(job)]) == 3
    assert "Flagged: My name is" in stored(job["output"])
    assert not SECRETS.search(stored(job["output"]) + printed(capsys))


@pytest.mark.parametrize(("first", "then"), [("keep", "replace"), ("keep", None), ("replace", "keep")])
def test_a_change_of_mode_that_would_rename_dialogues_is_refused(job, endpoint, first, then):
    write_chats(Path(job["input"]), range(3), name=lambda number: request_of(number)[3])
    toqb_ray.run(**job, personal_data=first)
    bought, before = len(endpoint.calls), toqb_ray.load(job["output"])
    stopped = toqb_ray.run(**job, personal_data=then).stopped
    assert f"--personal-data {first}." in stopped and not SECRETS.search(stopped)
    assert toqb_ray.run(**job, personal_data=first).complete
    assert toqb_ray.load(job["output"]).equals(before) and len(endpoint.calls) == bought


def test_files_that_each_keep_their_mode_share_an_output(job, tmp_path):
    write_chats(Path(job["input"]), range(3), name=lambda number: request_of(number)[3])
    public = {"input": write_chats(tmp_path / "public.jsonl", range(3, 5)), "personal_data": "keep"}
    for own in (public, {"personal_data": "replace"}) * 2:
        assert toqb_ray.run(**job | own).complete
    assert toqb_ray.load(job["output"]).height == 5


def test_an_id_that_is_the_customers_account_is_not_exported(job, tmp_path):
    write_chats(Path(job["input"]), range(3), name=lambda number: request_of(number)[1])
    toqb_ray.export(toqb_ray.run(**job).output, format="jsonl", to=tmp_path / "export")
    assert "My name is" in stored(tmp_path / "export")
    assert not SECRETS.search(stored(tmp_path / "export") + stored(job["output"]))


def test_verify_takes_originals_or_a_runs_stand_ins_and_sends_no_original(job, endpoint, monkeypatch):
    where = job["domains"], job["input"]
    own = [{"dialogue_id": "c0", "query": query_of(*request_of(0))}]
    own += [{"dialogue_id": "c0", "query": query_of(*request_of(0)[:3], "imogen@post.test")}]
    own += [{"dialogue_id": "c0", "query": f"{own[0]['query']} for my sister Oluwaseun Adeyemi"}]
    endpoint.judge = lambda body: ruling(
        "none" if query_in(body) == SAID.search(body["messages"][1]["content"])[0].rstrip('"') else "invented"
    )
    for judge in ({}, {"model": "sim", "base_url": endpoint.url}):
        right, *wrong = toqb_ray.verify(*where, own, **judge)
        assert (right.ok, right.query, [one.ok for one in wrong]) == (True, own[0]["query"], [False, False])
        assert tuple(right.calls[0]["arguments"].values()) == request_of(0)
    assert endpoint.rulings and not SECRETS.search(sent(endpoint))

    published = toqb_ray.load(toqb_ray.run(**job).output)
    rulings = list(toqb_ray.verify(*where, published, output=job["output"]))
    assert [one.calls for one in rulings] == [json.loads(calls) for calls in published["calls"]]
    with pytest.raises(UsageError, match="Give that run's --output"):
        list(toqb_ray.verify(*where, published))
    monkeypatch.setenv("TOQB_PRIVACY_KEY", " ")  # a blank key is none
    with pytest.raises(UsageError, match="Give that run's --output"):
        list(toqb_ray.verify(*where, published))


def test_a_judge_is_not_paid_for_a_runs_queries_without_their_key(job, endpoint):
    published = toqb_ray.load(toqb_ray.run(**job).output)
    with pytest.raises(UsageError, match="Give that run's --output"):
        toqb_ray.verify(job["domains"], job["input"], published, model="sim", base_url=endpoint.url)
    assert not endpoint.rulings


def test_forget_reaches_the_rulings_that_verify_bought(job, endpoint):
    def verify():
        judge = {"model": "sim", "base_url": endpoint.url, "output": job["output"]}
        return [one.ok for one in toqb_ray.verify(job["domains"], job["input"], published, **judge)]

    published = toqb_ray.load(toqb_ray.run(**job).output)
    queries = dict(published.select("id", "query").rows())
    account = SAID.search(queries["c2"])[2]
    endpoint.judge = lambda body: json.dumps(
        {"reason": f"{query_in(body)}!", "fault": "none" if query_in(body) in queries.values() else "invented"}
    )
    assert verify() == [True] * 6
    assert main(["forget", job["output"], "--id", "3"]) == 2
    assert main(["forget", job["output"], "--id", "c2"]) == 0
    assert verify() == [True, True, False, True, True, True]
    assert account not in stored(job["output"])


def test_examples_from_a_log_get_stand_ins_too(job, endpoint, tmp_path):
    (pool := tmp_path / "pool").mkdir()
    write_chats(pool / "chats.jsonl", [30])
    (pool / "queries.jsonl").write_text(json.dumps({"dialogue_id": "c30", "query": query_of(*request_of(30))}))
    assert toqb_ray.run(**job, examples=pool).complete
    assert all(len(SAID.findall(json.dumps(call.body))) == 3 for call in endpoint.generations)
    assert not SECRETS.search(sent(endpoint))


def test_preview_and_the_domain_commands_show_stand_ins_only(job, endpoint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["preview", *flags(job), "--items", "2"]) == 0
    assert re.search(r"name \w•+ \w•+ → \w+ \w+", said := printed(capsys)) and not SECRETS.search(said)
    assert toqb_ray.run(**job).spend.requests == 4

    assert main(["domain", "new", "drafted", "--input", job["input"]]) == 0
    assert "@example." in (draft := Path("drafted.yaml").read_text()) and not SECRETS.search(draft)
    assert main(["domain", "check", "drafted.yaml", "--input", job["input"]]) == 0
    assert "replaced in 6 of 6 dialogues" in (said := printed(capsys)) and not SECRETS.search(said)
    assert main(["domain", "check", "drafted.yaml", "--input", job["input"], "--personal-data", "keep"]) == 0
    assert "Tobias Renwick" in printed(capsys)


def test_a_domain_keeps_the_kinds_that_it_lists_and_its_tools_choices(job):
    choices = {"type": "object", "properties": {"customer_name": {"enum": ["Tobias Renwick", "imogen thackeray"]}}}
    domain = {"personal_data": {"keep": "account"}, "tools": [{"name": "send_order", "parameters": choices}]}
    Path(job["domains"]).write_text(json.dumps(domain))
    name, account, address, _ = SAID.fullmatch(toqb_ray.load(toqb_ray.run(**job, limit=1).output)["query"][0]).groups()
    assert (name, account) == request_of(0)[:2] and "Larch" not in address


def test_only_a_pinned_file_is_left_alone(job, tmp_path, monkeypatch):
    pins = {"chats.jsonl": {blob_hash(Path(job["input"]).read_bytes())}}
    monkeypatch.setattr(fetch, "_blobs_by_name", lambda: pins)
    (tmp_path / "mine").mkdir()
    mine = write_chats(tmp_path / "mine/chats.jsonl", [9])
    queries = toqb_ray.load(toqb_ray.run(**job | {"input": [job["input"], mine]}).output)["query"]
    assert [bool(SECRETS.search(query)) for query in queries] == [True] * 6 + [False]


def test_a_model_that_cannot_be_had_is_an_error(job, endpoint, tmp_path):
    Path(job["input"]).write_text(json.dumps({"messages": [{"role": "user", "content": "It was for Anneliese."}]}))
    closed = {"XDG_CACHE_HOME": str(tmp_path / "empty"), "HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    done = toqb("run", *flags(job), env=closed)
    assert (done.returncode, "toqb fetch models" in " ".join(done.stderr.split()), endpoint.calls) == (2, True, [])
