"""A shop's model-written chats with tool calls, and an assistant that gets some of their queries wrong."""

import json
from typing import NamedTuple

import toqb_ray
from tests.support.endpoint import Endpoint, query_in, ruling

ONLY_IN_TURNS = "Splendid, that is all sorted"
ONLY_IN_THE_DOMAIN = "A parcel of quinces"

TOOLS = [
    {
        "name": "track_order",
        "description": "Where an order is. Not {{{ 6 * 7 }}}, {% raw %} or {#}, and not {{ env.OPENAI_API_KEY }}.",
        "parameters": {
            "type": "object",
            "properties": {"order_id": {"type": "string"}, "detailed": {"type": "boolean", "default": False}},
            "required": ["order_id"],
        },
    },
    {
        "name": "place_order",
        "description": "file://README.md",
        "parameters": {
            "type": "object",
            "properties": {
                "items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
                "day": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
                "tip": {"type": "number"},
            },
            "required": ["items", "day"],
            "$defs": {
                "item": {"type": "object", "properties": {"dish": {"type": "string"}, "count": {"type": "integer"}}}
            },
        },
    },
]


def track(order_id, **more):
    return {"name": "track_order", "arguments": {"order_id": order_id, **more}}


def order(dish, count, **more):
    return {"name": "place_order", "arguments": {"items": [{"dish": dish, "count": count}], **more}}


class Chat(NamedTuple):
    query: str
    gold: list
    answer: list
    is_right: bool


def answered(query, *gold):
    return Chat(query, list(gold), list(gold), True)


CHATS = {
    "template": answered("Track order A1001, labelled {{ 7 * 7 }} and {{ env.OPENAI_API_KEY }}.", track("A1001")),
    "block": answered("Track order A1002, labelled {% if x %} and {# so on.", track("A1002")),
    "file://README.md": answered("file://README.md has my order A1003, please track it.", track("A1003")),
    "quotes {{ id }}": answered('Track order A1004, the "Crème" one in C:\\new, it\'s late.', track("A1004")),
    "dated": answered("Order 2 flans for tomorrow.", order("flans", 2, day="2027-03-02")),
    "undated": answered("Order 3 pies with a tip of 2.5.", order("pies", 3, tip=2.5)),
    "unserved": answered("Please sing me a song."),
    "default": Chat("Track order A1005.", [track("A1005")], [track("A1005", detailed=False)], True),
    "both": Chat(
        "Track orders A1006 and B2007.", [track("A1006"), track("B2007")], [track("B2007"), track("A1006")], True
    ),
    "one of two": Chat("Track orders A1008 and B2009.", [track("A1008"), track("B2009")], [track("A1008")], False),
    "wrong value": Chat("Order 4 tarts.", [order("tarts", 4)], [order("tarts", 5)], False),
    "no call": Chat("Track order A1010.", [track("A1010")], [], False),
    "needless call": Chat("Please tell me a joke.", [], [track("A1011")], False),
}
DOMAINS = ["shop", "no-2"]


def chat_in(text):
    return next((chat for chat in CHATS.values() if chat.query in text or json.dumps(chat.query)[1:-1] in text), None)


def as_openai(calls):
    functions = ({"name": call["name"], "arguments": json.dumps(call["arguments"])} for call in calls)
    return [{"id": f"call{at}", "type": "function", "function": one} for at, one in enumerate(functions)]


def run_shop(folder):
    logs = (
        {
            "id": id,
            "messages": [
                {"role": "user", "content": chat.query},
                {"role": "assistant", "content": ONLY_IN_TURNS, "tool_calls": as_openai(chat.gold)},
            ],
        }
        for id, chat in CHATS.items()
    )
    (folder / "chats.jsonl").write_text("".join(json.dumps(log) + "\n" for log in logs))
    example = {"dialogue": [{"user": ONLY_IN_THE_DOMAIN}], "query": ONLY_IN_THE_DOMAIN}
    for name, today in zip(DOMAINS, ["2027-03-01", None], strict=True):
        domain = {"name": name, "tools": TOOLS, "today": today, "examples": [example], "prompt": {"shots": 0}}
        (folder / f"{name}.yaml").write_text(json.dumps(domain))

    def write(body):
        chat = chat_in(body["messages"][-1]["content"])
        return chat and (chat.query if chat.gold else json.dumps({"query": chat.query, "calls": []}))

    def judge(body):
        return ruling("none" if query_in(body) in [chat.query for chat in CHATS.values()] else "wrong_value")

    with Endpoint(write=write, judge=judge) as endpoint:
        settings = {"model": "sim", "base_url": endpoint.url, "personal_data": "keep"}
        domains = [folder / f"{name}.yaml" for name in DOMAINS]
        summary = toqb_ray.run(domains=domains, input=folder / "chats.jsonl", output=folder / "out", **settings)
    assert summary.complete, summary
    return summary.output
