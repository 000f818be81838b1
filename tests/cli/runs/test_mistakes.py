"""A mistake gets one message with its cause and remedy, exit 2, no spending and no Ray."""

import pytest

from tests.support.rides import write_rides
from toqb_ray.cli.main import main
from toqb_ray.engine import run

MISTAKES = [
    ({"--domain": "taxi_singel"}, {}, "Did you mean 'taxi_single'?"),
    ({"--domain": None}, {}, "Add --domain"),
    ({"--domain": "absent.yaml"}, {}, "Cannot read absent.yaml"),
    (
        {"--domain": "d.yaml"},
        {"d.yaml": "promt: {}\nselect: {others: few}"},
        "promt: unknown key. Did you mean 'prompt'?",
    ),
    (
        {"--domain": "d.yaml"},
        {"d.yaml": "promt: {}\nselect: {others: few}"},
        "select.others: Input should be 'allowed'",
    ),
    ({"--domain": "d.yaml"}, {"d.yaml": "name: a\nname: b"}, "'name' is given twice"),
    ({"--domain": "d.yaml"}, {"d.yaml": "name: ../up"}, "cannot name a folder"),
    ({"--domain": "d.yaml"}, {"d.yaml": "prompt: {template: DialogueTask.}"}, "Put {{ dialogue }}"),
    ({"--domain": "d.yaml"}, {"d.yaml": "prompt: {template: '{{ dialogue.__class__.x }}'}"}, "unsafe"),
    ({"--domain": "d.yaml"}, {"d.yaml": "name: !!python/name:os.system"}, "not valid YAML"),
    ({"--domain": "food"}, {}, "Services in the input: taxi."),
    ({"--input": "nowhere/*.json"}, {}, "matches no file"),
    ({"--input": "x.json"}, {"x.json": '{"a": 1}'}, "holds no dialogues"),
    ({"--input": "x.json"}, {"x.json": "[{"}, "cannot be parsed"),
    ({"--output": None}, {}, "Add --output"),
    ({"--output": "rides.json/out"}, {}, "Not a directory"),
    ({}, {"out/report.html": "mine"}, "holds report.html"),
    ({}, {"out/queries/mine.sql": ""}, "may not be toqb's"),
    ({}, {"out/manifest.json": '{"name": "an app"}'}, "not a toqb manifest"),
    ({}, {"out/manifest.json": '{"format_version": 99}'}, "Upgrade toqb-ray"),
    ({"--model": None}, {}, "Give --model"),
    ({"--model": "smi"}, {}, "Check --model (smi)"),
    ({"--base-url": "{url}/v2"}, {}, "usually ends in /v1"),
    ({"--base-url": "localhost:8000"}, {}, "give a URL such as"),
    ({"--base-url": "http://me:hunter2@localhost/v1"}, {}, "takes no login"),
    ({"--base-url": "http://127.0.0.1:9/v1"}, {}, "does not answer"),
    ({"--api-key-env": None}, {}, "No key was sent"),
    ({"--api-key-env": "UNSET_KEY"}, {}, "UNSET_KEY is not set"),
    ({"--api-key-env": "WRONG_KEY"}, {}, "Check the key in WRONG_KEY"),
    ({"--api-key-env": "sk-hunter2"}, {}, "not the key"),
    ({"--candidates": "9"}, {}, "auto or a number from 1 to 8"),
    ({"--rpm": "0"}, {}, "rpm: Input should be greater than 0"),
    ({"--budget-usd": "5"}, {}, "no price is listed"),
    ({"": "run.yaml"}, {"run.yaml": "api_key: sk-hunter2"}, "Did you mean 'api_key_env'?"),
]


@pytest.mark.parametrize(("flags", "files", "message"), MISTAKES, ids=[mistake[2] for mistake in MISTAKES])
def test_a_mistake_is_explained(tmp_path, endpoint, monkeypatch, capsys, flags, files, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "ray_session", lambda *_: pytest.fail("Ray was started"))
    monkeypatch.setenv("RIGHT_KEY", "sk-the-right-key")
    monkeypatch.setenv("WRONG_KEY", "sk-hunter2-hunter2")
    endpoint.key, endpoint.model = "sk-the-right-key", "sim"
    write_rides(tmp_path / "rides.json", 2)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    right = {"": None, "--domain": "taxi_single", "--input": "rides.json", "--output": "out", "--base-url": "{url}"}
    chosen = right | {"--model": "sim", "--api-key-env": "RIGHT_KEY"} | flags
    words = [word for flag, value in chosen.items() if value for word in (flag, value.format(url=endpoint.url)) if word]

    assert main(["run", *words]) == 2
    printed = capsys.readouterr().err
    assert message in printed
    assert "hunter2" not in printed
    assert "patience" not in printed  # its default follows another key, whose mistake is not its own
    assert not endpoint.calls


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("run mine.yaml", "Give it to --domain"),
        ("run --domain run.yaml --output out", "is a run file"),
        ("domain check mine", "write mine.yaml"),
        ("status run.yaml", "is a file"),
        ("run run.yaml --budget-usd 1 --model other", "--price 0.15 0.60"),
        ("run run.yaml --budget-usd 1 --model other --price 1 two", "price.output"),
        ("corpus run.yaml --table speakr=Who", "Did you mean 'speaker'"),
    ],
)
def test_a_file_or_a_flag_in_the_wrong_place_gets_its_remedy(tmp_path, monkeypatch, capsys, arguments, remedy):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("slots: {at: time}")
    (tmp_path / "run.yaml").write_text("{domains: mine.yaml, model: m, price: {input: 1, output: 2}}")
    assert (main(arguments.split()), remedy in capsys.readouterr().err) == (2, True)


def test_an_unknown_flag_gets_the_nearest(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "--budget", "5"])
    assert "Did you mean '--budget-usd'?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("run chats.csv", "give it to --input"),
        ("corpus chats.csv --table Message", "takes KEY=NAME"),
        ("eval out --predictions out", "out: it is a folder"),
        ("eval out --assistant json:loads --baseline v0", "no scoring named v0"),
        ("review out --port 99999", "from 0 to 65535"),
    ],
)
def test_a_newcomers_mistake_is_named(line, said, finished, cli, monkeypatch):
    monkeypatch.chdir(finished.parent)
    done = cli(*line.split())
    assert (done.returncode, said in " ".join(done.stderr.split())) == (2, True), done.stderr
