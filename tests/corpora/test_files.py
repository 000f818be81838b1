import gzip
import json

import polars as pl
import pytest
from openai.types.chat import ChatCompletionMessage

from tests.support.product import CORPORA, needs_corpora
from tests.support.rides import Ride, write_rides
from toqb_ray.corpora import plugins
from toqb_ray.corpora.dialogue import Dialogue, Malformed, Slot
from toqb_ray.corpora.files import read_all, read_parts
from toqb_ray.corpora.io import content as file_content
from toqb_ray.corpora.io import groups
from toqb_ray.corpora.io.memory import as_paths
from toqb_ray.corpora.schema import read_schema
from toqb_ray.errors import UsageError
from toqb_ray.store.objects.locations import open_store


def user_turn(text, state, marks=()):
    frame = {"service": "taxi", "slots": marks, "state": {"slot_values": state}}
    return {"speaker": "USER", "utterance": text, "frames": [frame]}


def conversation(name, *annotations):
    segment = {"start_index": 0, "end_index": 3, "text": "Tea", "annotations": [{"name": one} for one in annotations]}
    return {"conversation_id": name, "utterances": [{"speaker": "USER", "text": "Tea please", "segments": [segment]}]}


def test_a_running_state_is_read_as_its_changes(read):
    copied = {"slot": "to", "copy_from": "hotel-name", "value": ["the ritz"]}
    turns = [
        user_turn("At 5", {"at": ["5"]}, [{"slot": "at", "start": 3, "exclusive_end": 4}]),
        user_turn("To the hotel", {"at": ["5"], "to": ["the ritz", "ritz"]}, [copied]),
        user_turn("Any time", {"to": ["the ritz", "ritz"]}),
    ]
    (dialogue,) = read([{"dialogue_id": "d", "services": ["taxi"], "turns": turns}])
    assert [turn.slots for turn in dialogue.turns] == [
        (Slot("at", ("5",), "taxi", (3, 4)),),
        (Slot("to", ("the ritz", "ritz"), "taxi", copied_from="hotel-name"),),
        (Slot("at", (), "taxi"),),
    ]


def test_what_the_system_offers_in_sgd_comes_from_spans_and_actions(read):
    actions = [{"slot": "fare", "values": ["$9"]}, {"slot": "shared", "values": ["True"]}, {"slot": "", "values": []}]
    frame = {"service": "Rides_1", "slots": [{"slot": "fare", "start": 0, "exclusive_end": 2}], "actions": actions}
    turn = {"speaker": "SYSTEM", "utterance": "$9, shared", "frames": [frame]}
    (dialogue,) = read([{"dialogue_id": "1_0", "turns": [turn]}])
    assert dialogue.turns[0].slots == (Slot("fare", ("$9",), "Rides_1", (0, 2)), Slot("shared", ("True",), "Rides_1"))


def test_taskmaster_annotations_give_slots_and_the_service(read):
    marked, bare = read([conversation("a", "food_order.item", "food_order.item"), conversation("b")])
    assert marked.turns[0].slots == (Slot("food_order.item", ("Tea",), "food_order", (0, 3)),)
    assert marked.services == bare.services == ("food_order",)


def test_a_downloaded_folder_is_read_without_its_side_files(place):
    store, records = open_store(place), json.dumps([Ride.numbered(1).record("1_00000")]).encode()
    store.put("train/dialogues_001.json", b"\xef\xbb\xbf" + records)
    store.put("dev/dialogues_001.json.gz", gzip.compress(records))
    for name in ("schema.json", "dialog_acts.json", "README.md"):
        store.put(name, b"not read")
    store.put("ontology/food.json", b'{"food": []}')
    assert [(one.split, one.id) for one in read_all([place])] == [("dev", "1_00000"), ("train", "1_00000")]


def test_a_malformed_record_keeps_its_name_and_its_reason(read, monkeypatch):
    monkeypatch.setattr(file_content, "MAX_RECORD_BYTES", 5000)
    good = Ride.numbered(1).record("good")
    robot = {"dialogue_id": "robot", "turns": [{"speaker": "ROBOT", "utterance": "Beep"}]}
    records = read([None, good | {"dialogue_id": "bad", "turns": 3}, robot, good | {"x": "y" * 5000}, good])
    assert [(type(one), one.id) for one in records] == [
        *((Malformed, name) for name in ("corpus.json#1", "bad", "robot", "good")),
        (Dialogue, "good"),
    ]
    assert records[1].services == ("taxi",)
    for record, cause in zip(records, ["got `null`", "$.turns", "ROBOT", "over the limit"], strict=False):
        assert cause in record.reason


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.json", b'[{"dialogue_id": "a", "turns": [', "cannot be parsed"),
        ("empty.json", b"", "cannot be parsed"),
        ("deep.json", b"[" * 100_000, "cannot be parsed"),
        ("latin.json", '["café"]'.encode("latin-1"), "not UTF-8"),
        ("cut.json.gz", gzip.compress(b"[]" * 99)[:-9], "gzip"),
        ("cut.zip", b"PK\x03\x04 and no more", "zip"),
        ("cut.parquet", b"PAR1 and no more", "cannot be parsed"),
        ("noise.jsonl", b"neither\nis JSON", "cannot be parsed"),
        ("bomb.json.gz", gzip.compress(b" " * 2**21), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_an_error_even_among_good_ones(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(file_content, "MAX_FILE_BYTES", 2**20)
    write_rides(tmp_path / "a.json", 1)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=f"{name}.*{cause}"):
        list(read_all([str(tmp_path)]))


@needs_corpora
@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("multiwoz22", 825),
        ("taskmaster2/food-ordering.json", 1050),
        ("sgd", 14272),
        ("multiwoz21", 210),
        ("taskmaster4", 500),
        ("convlab3/camrest/data.zip", 676),
    ],
)
def test_the_real_corpora_are_read_whole(path, count):
    records = list(read_all([str(CORPORA / path)]))
    assert len({(one.split, one.id) for one in records if isinstance(one, Dialogue)}) == len(records) == count


def test_each_file_that_is_left_out_of_a_folder_is_told_of(tmp_path):
    write_rides(tmp_path / "rides.json", 1)
    for name, text in {"notes.txt": "Hello", "prices.csv": "item,price", "words.json": '["tea"]'}.items():
        (tmp_path / name).write_text(text)
    notices = " ".join(part.notice for part in read_parts([str(tmp_path)]))
    assert [name in notices for name in ("notes.txt", "prices.csv", "words.json", "rides")] == [True, True, True, False]


def test_a_large_file_that_cannot_be_streamed_is_refused_by_its_size(read, monkeypatch):
    monkeypatch.setattr(file_content, "MAX_FILE_BYTES", 2000)
    records = [Ride.numbered(number).record(str(number)) for number in range(9)]
    assert len(read("\n".join(map(json.dumps, records)))) == 9
    with pytest.raises(UsageError, match="save it as JSON Lines"):
        read(records)


def test_dialogues_in_memory_never_wait_on_disk(monkeypatch):
    monkeypatch.setattr(groups, "BYTES_IN_MEMORY", 1)
    monkeypatch.delattr(groups, "TemporaryFile")
    rows = [{"role": "user", "content": "Tea"}, {"role": "assistant", "content": "Milk?"}]
    objects = [ChatCompletionMessage.model_construct(**row) for row in rows]
    for given in (pl.DataFrame(rows).with_columns(chat_id=1), [{"chat_id": 1, "messages": objects}], [rows]):
        (dialogue,) = read_all(as_paths(given))
        assert [turn.text for turn in dialogue.turns] == ["Tea", "Milk?"]
    with pytest.raises(UsageError, match="Item 2 of the input"):
        as_paths([{}, {"messages": object()}])


def test_the_schema_is_found_beside_and_above_the_input(place):
    store = open_store(place)

    def schema(service, description):
        slot = {"name": "seats", "description": description, "is_categorical": True, "possible_values": ["1", "2"]}
        return {"service_name": service, "slots": [slot]}

    store.put("corpus/train/a.json", b"[]")
    assert read_schema([f"{place}/corpus"]) == {}
    store.put("schema.json", b'{"type": "object"}')
    store.put("corpus/schema.json", json.dumps([schema("bus", "far"), schema("ferry", "far")]).encode())
    store.put("corpus/train/schema.json", json.dumps([schema("bus", "near")]).encode())
    found = read_schema([f"{place}/corpus/train/a.json"])
    assert {name: slots["seats"].description for name, slots in found.items()} == {"bus": "near", "ferry": "far"}
    assert (found["bus"]["seats"].categorical, found["bus"]["seats"].values) == (True, ("1", "2"))


PLUGIN = """
from toqb_ray.corpora.dialogue import Dialogue, Turn

suffixes = (".memo",)

def recognises(head):
    return head.startswith(b"MEMO")

def read(stream, path):
    for line in stream.read().decode().splitlines()[1:]:
        name, text = line.split(": ")
        yield Dialogue(name, (Turn("user", text),))
"""


def test_another_package_adds_a_reader(tmp_path, monkeypatch, request, read):
    package = tmp_path / ".site" / "memos-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: memos\nVersion: 1")
    (package / "entry_points.txt").write_text("[toqb_ray.readers]\nmemo = memo_reader")
    (package.parent / "memo_reader.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(package.parent)
    plugins.readers.cache_clear()
    request.addfinalizer(plugins.readers.cache_clear)
    (tmp_path / "a.memo").write_text("MEMO\n7: Tea, please")
    (part,) = read_parts([str(tmp_path)])
    assert (part.format, [(one.id, one.turns[0].text) for one in part.read()]) == ("memo", [("7", "Tea, please")])
    with pytest.raises(UsageError, match=r"The reader memo cannot read .*b\.memo"):
        read("MEMO\nno colon", "b.memo")


def test_an_output_is_no_input_alone_or_beside_dialogues(finished, tmp_path):
    with pytest.raises(UsageError, match="holds a run's output"):
        list(read_all([str(finished)]))
    write_rides(tmp_path / "rides.json", 2)
    assert len(list(read_all([str(tmp_path)]))) == 2
