"""Where a new domain's tools come from."""

import json

import pytest

from toqb_ray.cli.main import main
from toqb_ray.tasks.domain_files import load_domain

SCHEMA = {
    "type": "object",
    "properties": {"parcel": {"type": "string", "default": "no", "pattern": r"^\p{L}+$"}, "days": {"enum": [1, 2]}},
}
TRACK = {"name": "track", "description": "Where it is: now"}
OPENAI = [{"type": "function", "function": TRACK | {"parameters": SCHEMA}}]
CHAT = {"messages": [{"role": "user", "content": "Where is parcel 55102?"}]}


@pytest.fixture
def new(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def new(*flags, chat=CHAT, tools=None):
        (tmp_path / "chats.jsonl").write_text(json.dumps(chat))
        if tools is not None:
            (tmp_path / "tools.json").write_text(json.dumps(tools))
            flags += ("--tools", "tools.json")
        if main(["domain", "new", "parcels", "--input", "chats.jsonl", *flags]):
            assert not (tmp_path / "parcels.yaml").exists()
            return " ".join(capsys.readouterr().err.split())
        return [tool.model_dump() for tool in load_domain("parcels.yaml").tools]

    return new


@pytest.mark.parametrize(
    "tools",
    [
        OPENAI,
        [{"type": "function", **TRACK, "parameters": SCHEMA, "strict": True}],
        [TRACK | {"input_schema": SCHEMA}, {"type": "web_search_20250305", "name": "web_search"}],
        {"tools": [TRACK | {"inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}]},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [TRACK | {"inputSchema": SCHEMA}]}},
    ],
)
def test_each_vendors_definitions_reach_the_domain_unchanged(new, tools):
    assert new(tools=tools) == [TRACK | {"parameters": SCHEMA}]


def test_the_logs_own_tools_are_used_and_no_model_is_paid(new, endpoint):
    tools = new("--model", "sim", "--base-url", endpoint.url, chat=CHAT | {"tools": OPENAI})
    assert (tools, endpoint.calls) == ([TRACK | {"parameters": SCHEMA}], [])


def test_with_none_a_model_drafts_them_in_one_request(new, endpoint):
    arguments = [{"name": "parcels", "several": True}, {"name": "speed", "values": ["slow", "fast"]}]
    endpoint.write = lambda _: f"```json\n{json.dumps({'tools': [TRACK | {'arguments': arguments}]})}\n```"
    (tool,) = new("--model", "sim", "--base-url", endpoint.url)
    assert tool["parameters"]["properties"] == {
        "parcels": {"type": "array", "items": {"type": "string"}},
        "speed": {"type": "string", "enum": ["slow", "fast"]},
    }
    assert ["Where is parcel 55102?" in call.prompt for call in endpoint.calls] == [True]


def test_a_reply_with_no_tools_writes_no_file(new, endpoint):
    assert "defines no tool" in new("--model", "sim", "--base-url", endpoint.url)


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([], "no tool"),
        ([{"description": "x"}], "name"),
        ([TRACK | {"parameters": {"type": "thing"}}], "not a JSON Schema"),
        ([TRACK | {"parameters": {"$ref": "other.json#/a"}}], "only into the tool's own schema"),
        ([TRACK | {"parameters": {"$ref": "#/$defs/Nope"}}], "Nope"),
        (OPENAI * 2, "track"),
    ],
)
def test_a_wrong_file_is_refused_with_its_name_and_the_cause(new, tools, cause):
    message = new(tools=tools)
    assert "tools.json" in message and cause in message
