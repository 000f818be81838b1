"""Ids that are personal data, and those that only look like it."""

import random
import uuid

import pytest

from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.privacy.detection.dialogue_ids import has_personal_id


def chat(name, said="Hi"):
    return Dialogue(name, (Turn("user", said),))


@pytest.mark.parametrize(
    "name",
    [
        "ana@post.test",
        "(415) 555-0132",
        "415-555-0132",
        "07700 900123",
        "14155550132",
        "wa_14155550132_20270301",
        "14155550132.2",
        "0491570156",
        "2027-03-01_14155550132",
        "+1.415.555.0132",
        "Chat with (415)\u00a0555-0132",
        "JohnSmith",
        "0491-570-156",
        "0014155550132",
        "maria.gonzalez",
        "Chat with John Smith",
        "sven_lindberg84",
    ],
)
def test_an_email_a_phone_number_or_a_full_name_is_personal(name):
    assert has_personal_id(chat(name))


@pytest.mark.parametrize(
    "name",
    [
        "4104",
        "ORD-14155550132",
        "2027-0104-77",
        "00000123456",
        "1798761600000",
        "bill-dispute-7",
        "rasa-webchat-12",
        "jan_export",
    ],
)
def test_a_ticket_number_a_time_or_a_label_is_not(name):
    assert not has_personal_id(chat(name, "My bill from Jan is wrong"))


@pytest.mark.parametrize(
    ("name", "said", "is_personal"),
    [
        ("ith_kray77", "my username is ith_kray77", True),
        ("4155550132", "ring me on (415) 555-0132", True),
        ("O'Brien, Sean", "Sean O'Brien here", True),
        ("imogen.thackeray", "This is Imogen Thackeray", True),
        ("cust_88231907", "my account number is 88231907", True),
        ("ith_kray77", "I can't log in", False),
        ("BK-2041778", "It's about order BK-2041778", False),
    ],
)
def test_the_dialogue_can_show_what_an_id_is(name, said, is_personal):
    assert has_personal_id(chat(name, said)) == is_personal


def test_machines_ids_stay():
    draw = random.Random(0)
    names = [str(uuid.UUID(int=draw.getrandbits(128))) for _ in range(2000)]
    names += [str(draw.randrange(10 ** (size - 1), 10**size)) for size in (6, 8, 10, 14, 15) for _ in range(400)]
    assert not [name for name in names if has_personal_id(chat(name))]
