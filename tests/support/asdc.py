"""A small corpus in ASDC's layout. The text is model-written."""

import json
from itertools import accumulate

TURNS = [
    ("operator_1", ["いらっしゃいませ。\n", "ご希望をお聞かせください。"]),
    ("customer_1", ["こんにちは。", "５月３日から２泊したいです。"]),
    ("operator_1", ["滝が見える宿はいかがでしょうか?"]),
    ("customer_1", ["それでお願いします。", "朝食はいりません。"]),
]
DESCRIPTIONS = [
    ("1-1", 0, "【customer】が5月3日から2泊したい。"),
    ("3-0", 1, "滝が見える宿を探してほしい。"),
    ("3-0", 0, "滝が見える宿が良い。"),
    ("3-1", 0, "朝食はいらない。"),
]


def asdc_files(dialogues="dialog", split="dev"):
    utterances = [
        {"id": {"id": f"t.001.{at}"}, "name": name, "text": "".join(said), "text_sbs": [*accumulate(map(len, said))]}
        for at, (name, said) in enumerate(TURNS)
    ]
    dialogue = {"meta": {"id": {"id": "t.001"}, "purpose": split}, "utterances": utterances}
    rows = [
        {"sid": {"id": f"t.001.{place}"}, "idx": idx, "scud": text, "text": ""} for place, idx, text in DESCRIPTIONS
    ]
    return {
        f"{dialogues}/001.json": json.dumps(dialogue, ensure_ascii=False, indent=1).encode(),
        "scud/001.jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode(),
    }


def write_asdc(store, files=None):
    for name, data in (files or asdc_files()).items():
        store.put(name, data)
    return store.root
