"""What is replaced in one dialogue, and by what. These pin the rules; tests/bench/personal_data.py measures them."""

import json
import re

import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import iban, luhn

from tests.bench.personal_data import labelled, score
from tests.support.product import needs_corpora
from toqb_ray.corpora.dialogue import Dialogue, LoggedCall, Sentence, Slot, Turn
from toqb_ray.corpora.logs.call_slots import CallAnnotator
from toqb_ray.corpora.meanings import parse_meaning
from toqb_ray.corpora.slots import flattened
from toqb_ray.privacy.detection import name_model
from toqb_ray.privacy.detection.search import PersonalDataSearch
from toqb_ray.privacy.pseudonymiser import Pseudonymiser, in_groups
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.privacy.text.spelling import canonical


def chat(*texts):
    """A text that starts with > is the assistant's."""
    return Dialogue("d", tuple(Turn("system" if one[:1] == ">" else "user", one.removeprefix(">")) for one in texts))


def find(dialogue, key="a key", **rules):
    return Pseudonymiser(key).find([(dialogue, PersonalDataRules(**rules))])[0]


def replaced(*texts, **options):
    return [turn.text for turn in find(chat(*texts), **options).replacements.in_dialogue(chat(*texts)).turns]


EACH_KIND = [
    ("name", "imogen thackeray", [">Who am I speaking with?", "imogen thackeray"]),
    ("name", "Oluwaseun Adeyemi", ["The parcel was for Oluwaseun Adeyemi and never came."]),
    ("name", "Hunter", ["Hi, this is Hunter, about the refund"]),
    ("name", "Okonedo", [">Certainly, Mrs Okonedo."]),
    ("name", "Łucja Wójcik-O'Neill", ["My name is Łucja Wójcik-O'Neill."]),
    ("name", "John Lewis", ["My name is John Lewis"]),
    ("email", "macy-jones%40corp.com", ["see /reset?user=macy-jones%40corp.com"]),
    ("secret", "double five one two", ["my pin is double five one two"]),
    ("email", "i.thack+shop@mail.co.uk", ["Write to i.thack+shop@mail.co.uk."]),
    ("email", "ithack at gmail dot com", ["it is ithack at gmail dot com"]),
    ("phone", "(614) 228-9041", ["I am on (614) 228-9041"]),
    ("phone", "91 98450 77123", ["+91 98450 77123"]),
    ("phone", "09012345678", ["電話は09012345678です"]),
    ("phone", "six one four two two eight nine oh four one", ["call six one four two two eight nine oh four one"]),
    ("address", "48 larch hollow", ["send it to 48 larch hollow rd please"]),
    ("address", "Gellert", ["Ich wohne Gellertstraße 14"]),
    ("address", "LS6 2QT", ["I am in Leeds LS6 2QT"]),
    ("username", "moth_queen", [">What is your username?", "moth_queen"]),
    ("birth_date", "3rd of May 1988", ["I was born on the 3rd of May 1988"]),
    ("card", "4539148803436467", ["Charge 4539148803436467"]),
    ("card", "6467", ["The one ending in 6467"]),
    ("bank", "GB82 WEST 1234 5698 7654 32", ["Pay into GB82 WEST 1234 5698 7654 32 instead"]),
    ("bank", "20-11-45", ["The sort code is 20-11-45"]),
    ("government", "219-09-9999", ["219-09-9999"]),
    ("account", "K7Q2ZZ91PD", [">Your account ID and order ID?", "K7Q2ZZ91PD", "5512908817"]),
    ("secret", "Tr0ub4dor&3", ["my password is Tr0ub4dor&3 and it fails"]),
]


@pytest.mark.parametrize(("kind", "value", "texts"), EACH_KIND)
def test_each_kind_is_found_and_is_gone(kind, value, texts):
    assert kind in {one.kind for one in find(chat(*texts)).values}
    left = canonical(" ".join(replaced(*texts)))
    assert canonical(value) not in left
    assert kind != "name" or not any(canonical(word) in left for word in re.findall(r"\w{3,}", value))


@pytest.mark.parametrize(
    "texts",
    [
        ["A table at the Gordon Arms Hotel in Charlotte for 4 at 19:30 on 5 May 2027, up to $1,250.00."],
        ["I bought Calvin Klein jeans at John Lewis, and a Dr Pepper."],
        [">Your order number, please?", "7702918846", ">Order 7702918846 has shipped."],
        ["Will it arrive by May 3rd? I hope so. Error 0x80070057 on model WH-1000XM5."],
        ["I need 2 tickets to see the movie Emma.", ">Emma is playing at 7."],
        ["It is a 5 minute walk to room 1204, then 2 blocks down the street."],
        [">What is the name of the hotel?", "Marlowe"],
        ["A film in Livermore, please.", ">Booked, and the name is Livermore 13 Cinema."],
        ["Set my account limit to 5000, and charge my card 1200 for the room."],
        ["Book a birthday dinner for 2025-06-14. What was the weather on 4 July 1999?"],
        ["For the 2024-2025 season, I'm at Polka dot cafe. A table @ Nobu,tonight, and 2 Large Green salads."],
        ["It was on 3 APRİL, at 12 \u0301\u0301 Street."],
    ],
)
def test_what_is_not_personal_stays(texts):
    assert replaced(*texts) == [text.removeprefix(">") for text in texts]


def test_a_value_has_one_stand_in_whatever_its_case_or_spacing():
    name, greeting, shouted, spelled = replaced("I am Tobias Renwick", ">Hi Tobias", "tobias RENWICK", "R-E-N-W-I-C-K")
    first, last = name.split()[2:]
    assert (greeting, shouted) == (f"Hi {first}", f"{first.lower()} {last.upper()}")
    assert spelled == "-".join(last.upper())

    national, international = replaced("Call 07911 123456", ">Is that +44 7911-123-456?")
    assert re.fullmatch(r"Call 07700 900\d{3}", national)
    assert international == f"Is that +44 7700-900-{national[-3:]}?"

    whole, ending = replaced("My card is 4539 1488 0343 6467", ">The card ending 6467?")
    assert luhn.is_valid(whole[-19:].replace(" ", "")) and ending == f"The card ending {whole[-4:]}?"

    written, iso = replaced("My date of birth is March 21st, 1979", ">1979-03-21, thanks")
    year, month, day = iso[:10].split("-")
    assert re.search(rf" {int(day)}\w\w, {year}$", written) and iso[:10] != "1979-03-21" and 1 <= int(month) <= 12


def test_a_name_that_is_also_a_word_is_replaced_only_as_a_name():
    intro, reply = replaced("My name is Will Rose", ">I will check the rose bush order, Will.")
    assert reply == f"I will check the rose bush order, {intro.split()[3]}."


def test_the_town_of_an_address_stays():
    (text,) = replaced("27 Tanners Rise, Elderwick, EW4 7QP")
    assert re.fullmatch(r"(?!27)\d\d (?!Tanners)\w+ Rise, Elderwick, (?!EW4)[A-Z]{2}\d \d[A-Z]{2}", text)


def test_stand_ins_come_from_reserved_ranges_and_pass_their_checksums():
    email, phone, account = replaced("mara.quist@corp.io", "+1 614-228-9041", "IBAN DE89 3704 0044 0532 0130 00")
    assert re.fullmatch(r"[a-z]+\.[a-z]+@example\.(com|org|net)", email)
    assert re.fullmatch(r"\+1 \d{3}-555-01\d\d", phone) and phonenumbers.is_possible_number(phonenumbers.parse(phone))
    assert iban.is_valid(account.removeprefix("IBAN "))


def test_stand_ins_follow_from_the_key_and_tell_nothing_of_another_dialogue():
    texts = ["I am Tobias Renwick, account 55120981"]
    assert replaced(*texts) == replaced(*texts) != replaced(*texts, key="another key")
    assert replaced(*texts)[0] != replaced(*texts, "Thanks")[0]


def test_calls_slots_and_sentences_follow_the_turns():
    text = "Book it for Tobias Renwick at 48 Larch Road. Seat 48 please."
    arguments = {"guest": {"firstName": "Tobias", "email": "tr@corp.io"}, "account_id": 55120981, "seats": 48}
    slots = Slot("address", ("48 Larch Road",), span=(30, 43)), Slot("seat", ("48",), span=(50, 52))
    call = LoggedCall("book", json.dumps(arguments))
    dialogue = Dialogue("d", (Turn("user", text, slots, (Sentence(44), Sentence(len(text))), calls=(call,)),))
    (turn,) = find(dialogue).replacements.in_dialogue(dialogue).turns
    new = json.loads(turn.calls[0].arguments)
    assert new["guest"]["firstName"] == turn.text.split()[3] != "Tobias"
    assert "@example." in new["guest"]["email"]
    assert (type(new["account_id"]), len(str(new["account_id"])), new["seats"]) == (int, 8, 48)
    assert new["account_id"] != 55120981
    assert [turn.text[slice(*slot.span)] for slot in turn.slots] == [slot.values[0] for slot in turn.slots]
    assert turn.text[turn.sentences[0].end :] == " Seat 48 please." and "Larch" not in turn.text


def with_call(text, **arguments):
    dialogue = Dialogue("d", (Turn("user", text, calls=(LoggedCall("do", json.dumps(arguments)),)),))
    (turn,) = find(dialogue).replacements.in_dialogue(dialogue).turns
    return turn.text, json.loads(turn.calls[0].arguments)


def test_an_arguments_name_tells_whether_a_short_value_is_the_personal_one():
    text, new = with_call(
        "I am at 48 Larch Road, apt 4. My cvv is 737, and I was born 4 March 1985. I want 4.",
        house_number=48, street="Larch Road", apt="4", cvv=737, birth_year=1985, quantity=4, seats=48,
        password="correct horse",
    )  # fmt: skip
    assert f"at {new['house_number']} {new['street']}, apt {new['apt']}. My cvv is {new['cvv']}," in text
    assert text.endswith(f"{new['birth_year']}. I want 4.") and not re.search("Larch|737|1985|horse", f"{text}{new}")
    assert (new["quantity"], new["seats"]) == (4, 48)

    others = {
        "amount": 1500,
        "date": "2025-03-03",
        "destination": "Austin",
        "start_time": 1718000000,
        "card_limit": 3000,
    }
    others |= {"city": "Oxford", "request": "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"}
    said = "Pay $1500 for a flight to Austin on 3 March 2025, then a train to Oxford."
    text, new = with_call(f"I'm Austin Reed of 12 Oxford Road, pin 1500, card ending 2025. {said}", **others)
    assert new == others and text.endswith(said) and not re.search("Austin|Oxford|1500|2025", text.removesuffix(said))


@pytest.mark.parametrize(
    "signs",
    [
        {" ": "\u00a0"},
        {" ": "\u202f", "-": "\u2011"},
        {" ": "     "},
        {" ": "\u202c \u202a", "-": "\u200b-"},
        {"@": "\uff20", "-": "\uff0d", "(": "\uff08", ")": "\uff09"},
    ],
    ids=ascii,
)
def test_what_an_editor_puts_between_a_values_parts_hides_nothing(signs):
    for _, value, texts in EACH_KIND:
        typeset = [text.translate(str.maketrans(signs)) for text in texts]
        assert len(find(chat(*typeset)).values) == len(find(chat(*texts)).values), value
        assert canonical(value) not in canonical(" ".join(replaced(*typeset))), value


@pytest.mark.parametrize("between", ["\u2013", " - ", "  ", "\u00a0"])
def test_no_group_of_a_number_is_left(between):
    for cue, groups in [("card", "4539 1488 0343 6467"), ("phone", "646 218 7734"), ("date of birth", "23 05 1988")]:
        (text,) = replaced(f"my {cue} is {groups.replace(' ', between)}")
        assert not set(groups.split()[-2:]) & set(re.findall(r"\d+", text)), text


@pytest.mark.parametrize("value", ["03 / 05 / 1988", "03/May/1988", "May-03-1988", "3. 5. 1988"])
def test_a_date_of_birth_is_replaced_with_any_separator(value):
    assert "1988" not in replaced(f"My date of birth is {value}")[0]


@pytest.mark.parametrize("value", ["07911 - 482913", "+44 7911 - 482913", "(646) 218 - 2913"])
def test_a_phone_number_may_have_one_spaced_dash(value):
    assert "2913" not in replaced(f"my phone is {value}")[0]


@pytest.mark.parametrize(
    ("text", "stays"),
    [
        ("my budget is 150000\u2013200000", "150000\u2013200000"),
        ("Bolt\t3000\t1500", "3000\t1500"),
        ("my phone is 6462187734\u20142 missed calls", "\u20142 missed"),
        ("my phone is 212-500-0000 and I want to borrow $5000000", "$5000000"),
    ],
)
def test_numbers_that_stand_side_by_side_are_not_one(text, stays):
    assert stays in replaced(text)[0]


def test_a_key_is_replaced_in_its_slots_name_and_a_phone_without_its_area_code():
    arguments = {"roles": {"jane.doe@corp.com": "owner"}, "area": "646", "number": "2187734"}
    log = CallAnnotator()
    log.add(Turn("user", "Invite jane.doe@corp.com, and text +1 (646) 218-7734"))
    log.call("invite", arguments)
    (turn,) = find(dialogue := Dialogue("d", log.turns)).replacements.in_dialogue(dialogue).turns
    assert not re.search("corp.com|2187734", repr(turn))
    assert {one.name for one in turn.slots} == set(dict(flattened(json.loads(turn.calls[0].arguments), "invite")))


def test_keys_and_a_logs_tools_are_searched_and_a_tools_choice_shields_no_customer():
    assert "corp.com" not in str(with_call("Share it", contacts={"jane.doe@corp.com": "owner"}))
    told = Dialogue(
        "d", (Turn("user", "Hi"),), tools='[{"description": "Writes to jane.doe@corp.com, not a@example.com"}]'
    )
    assert re.search(r"to \S+@example\.\w+, not a@example.com", find(told).replacements.in_dialogue(told).tools)
    rules = PersonalDataRules().keeping_choices(["Dr. Sarah Patel", "Dr. Chen"]).model_dump()
    (text,) = replaced("My name is Sarah Chen, for Doctor Patel or Dr Chen", **rules)
    assert text.endswith(", for Doctor Patel or Dr Chen") and "Sarah" not in text and text.count("Chen") == 1


def test_undoing_gives_back_the_users_own_spelling():
    text = "I am Ian McDonald, username: JDoe_77, on +91 98450 77123"
    replacements = find(chat(text)).replacements
    assert re.search(r"on \+1 \d{3} 555 01\d\d$", changed := replacements.in_text(text))
    assert replacements.undoing().in_text(changed).replace(" ", "") == text.replace(" ", "")
    assert replacements.undoing().in_json({"city": changed.split()[2]}) == {"city": "Ian"}


@pytest.mark.parametrize(
    "filler", ["x" * 20_000, "1 " + "a-" * 10_000, "7" * 20_000, '{"id": 55120981, "k": "v"}, ' * 700], ids=len
)
def test_a_long_turn_is_searched_to_its_end(filler):
    assert "corp.com" not in replaced(f"{filler} jane.doe@corp.com")[0]


def test_a_meaning_is_about_a_thing_unless_its_attribute_is_a_persons():
    game, order = "inform(name[Alan Wake], developer[Chris Sawyer])", "inform(customer_name[Alan Wake])"
    found = [find(Dialogue("m", parse_meaning(text).turns)).values for text in (game, order)]
    assert [[one.text for one in values] for values in found] == [[], ["Alan Wake"]]


def test_a_domain_keeps_kinds_and_adds_its_own():
    texts = ["Tobias here, account 55120981, badge zx/4417, about my Oscar Lindgren lamp", "55120981"]
    rules = {"keep": ["account"], "patterns": {"badge": r"zx/(\d+)"}, "not_personal": ["Oscar Lindgren"]}
    first, second = replaced(*texts, **rules)
    assert re.fullmatch(
        r"(?!Tobias)\w+ here, account 55120981, badge zx/(?!4417)\d{4}, about my Oscar Lindgren lamp", first
    )
    assert second == "55120981"


def test_another_language_is_noticed_and_its_emails_and_phones_still_go():
    spanish = chat("Hola, quiero cambiar la fecha de mi pedido porque estaré fuera, mi correo es lq@correo.es")
    assert not find(spanish).in_english and "correo.es" not in replaced(spanish.turns[0].text)[0]
    assert find(chat("hello, i would like to change the date of my order as i will be away")).in_english


PIECES = st.sampled_from(
    [
        *["my name is", "Mr", "account", "pin", "order", "born", "card ending", "call me on", "username:", "is", "or"],
        *["Tobias", "will", "ANA", "O'Dea", "İpek", "ß", "a@b.io", "@mo_th", "12 Elm St", "5th Ave"],
        *["0", "007", "4471", "55120981", "+44 7911 123456", "(614) 228-9041", "one two three four"],
        *[",", ".", "?", "\n", "'s", "-", "(", "名前", "²", "\x00", "N1 9GU", "3/4/1990", "\uff19" * 11],
    ]
)  # fmt: skip
CHATS = st.lists(
    st.tuples(st.sampled_from(["", ">"]), st.lists(PIECES, min_size=1, max_size=7)), min_size=1, max_size=3
)


@settings(max_examples=150)
@given(CHATS)
def test_every_value_that_is_found_is_changed_and_nothing_else_is(turns):
    dialogue = chat(*(side + " ".join(pieces) for side, pieces in turns))
    personal = find(dialogue)
    search = PersonalDataSearch(dialogue, PersonalDataRules())
    for one in search.found(dict(zip(search.phrases_to_tag, name_model.tag(search.phrases_to_tag), strict=True))):
        edits = personal.replacements.edits(search.lines[one.line].text)
        assert any(edit.start < one.end and one.start < edit.end for edit in edits), one
    assert personal.values or personal.replacements.in_dialogue(dialogue) == dialogue


@given(st.lists(st.integers(0, 2**32).map("{:08x}".format), unique=True, max_size=300), st.data())
def test_an_added_dialogue_changes_only_its_own_group(digests, data):
    at = data.draw(st.integers(0, len(digests)))
    before, after = (list(in_groups(some, str)) for some in (digests, [*digests[:at], "fffffff1", *digests[at:]]))
    assert sum(group not in before for group in after) == 1


@needs_corpora
def test_the_targets_hold_on_the_labelled_chats():
    values, gone, harmed, _ = score(rows := labelled("corpora", held_out=True) + labelled("corpora", held_out=False))
    assert all(gone[kind] == values[kind] > 0 for kind in ("email", "phone"))
    assert gone["name"] >= 0.95 * values["name"] and gone["address"] >= 0.9 * values["address"]
    assert harmed <= 0.03 * len(rows)
