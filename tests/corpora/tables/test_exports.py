"""Tables as help desks and spreadsheets write them."""

import random
import shlex
from datetime import date, datetime, time
from io import BytesIO

import pytest
import xlsxwriter
import yaml

from toqb_ray.cli.inputs.corpus import table_from
from toqb_ray.corpora.io.markup import without_html
from toqb_ray.errors import UsageError

DESK = """Ticket #,Created At,Author,Author Type,Visibility,Channel,Message
7,5/14/2027 9:00 AM,Ada Quill,End-user,Public,chat,A cab
7,5/14/2027 9:00 AM,Bo Reed,Light agent,Internal note,chat,Never pays
7,5/14/2027 9:01 AM,Cy Moss,Agent,Public,chat,<p>Where&nbsp;to?</p>
8,5/14/2027 9:02 AM,Di Fenn,End-user,Public,email,Buy now
"""


def test_a_help_desks_table_reads_with_no_setting_and_without_its_notes(said, notices):
    assert said(DESK, "a.csv") == [("7", ["A cab", "Where to?"]), ("8", ["Buy now"])]
    assert notices(DESK, "a.csv").endswith("a.csv: 1, going by its column visibility.")


@pytest.mark.parametrize(
    ("column", "said_aloud", "note"),
    [
        ("public", "TRUE", "FALSE"),
        ("part_type", "comment", "note_and_reopen"),
        ("isPrivate", "0", "1"),
        ("Is Internal Note", "No", "Yes"),
        ("Comment is public", "t", "f"),
        ("Message visibility", "all", "Internal"),
    ],
)
def test_notes_are_known_by_each_desks_mark(said, column, said_aloud, note):
    assert said(f"chat_id,{column},role,text\n1,{said_aloud},user,Tea\n1,{note},admin,VIP", "a.csv") == [("1", ["Tea"])]


def test_dropping_other_values_of_the_notes_column_lets_no_note_in(said):
    assert said(DESK, "a.csv", drop={"Visibility": "spam"}) == said(DESK, "a.csv")


def test_rows_are_filtered_on_any_column(said):
    assert said(DESK, "a.csv", only={"Channel": "e*"}) == [("8", ["Buy now"])]
    everything = said(
        DESK,
        "a.csv",
        only={"Visibility": "*"},
        drop={"channel": "Email"},
        system="*",
        speaker="Author Type",
        user="End-user",
    )
    assert everything == [("7", ["A cab", "Never pays", "Where to?"])]


def test_a_setting_that_matches_nothing_is_reported(said, notices):
    assert notices(DESK, "a.csv", ignore="Robot", drop={"Channel": ["email", "fax"]}).endswith(
        "matches ignore=Robot, drop.Channel=fax."
    )
    with pytest.raises(UsageError, match="no column 'Brand'"):
        said(DESK, "a.csv", only={"Brand": "x"})
    with pytest.raises(UsageError, match=r"matches only\.Channel=fax"):
        said(DESK, "a.csv", only={"Channel": "fax"})


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<div dir="auto">One<br>two &amp;\n <b>th</b>ree</div><style>p {}</style><!-- x -->', "One\ntwo & three"),
        ("<p>Is a < b for <order id>, <a few>?</p>", "Is a < b for <order id>, <a few>?"),
        ("<p>Type &lt;b&gt;</p>", "Type <b>"),
        ("I&#39;m late", "I'm late"),
        *(
            (text, text)
            for text in ("a < b and c > d", "My <order id> is lost", "R&D at x.example/?a&copy=1", "<3  you")
        ),
    ],
)
def test_html_becomes_text_and_text_stays(html, text):
    assert without_html(html) == text


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("clock", ["10:{0:02}", "10:{0:02}:{1:02}"])
def test_rows_that_exports_share_count_once_and_a_second_yes_stays(said, seed, clock):
    chance = random.Random(seed)
    texts = ["A cab", "At ten?", "yes", "To the pier?", "yes", "Booked", "Thanks", "Bye"]
    rows = [
        f"c,{clock.format(max(0, at - 2) // 3, at)},{('user', 'agent')[at % 2]},{text}" for at, text in enumerate(texts)
    ]
    end = chance.randint(2, len(rows))
    joined = rows[:end] + rows[chance.randint(0, end - 2) :]
    for saved in (rows, joined, joined[::-1]):
        assert said("\n".join(["chat_id,time,role,text", *saved]), "a.csv") == [("c", texts)]


@pytest.mark.parametrize("stamp", ["2027-03-04", "2027-03-04 10:00", "2027-03-04 10:00:07"])
@pytest.mark.parametrize("copies", [1, 2])
def test_under_one_time_a_user_may_go_back_to_an_earlier_value(said, stamp, copies):
    texts = ["At five", "Noted", "At six", "Noted", "At five", "Noted", "Thanks"]
    rows = [f"c,{stamp},{('user', 'agent')[at % 2]},{text}" for at, text in enumerate(texts)]
    assert said("\n".join(["chat_id,time,role,text", *rows * copies]), "a.csv") == [("c", texts)]


def test_a_shops_order_numbers_are_not_turn_numbers(said):
    rows = "1,9002,user,Late\n1,9002,agent,Sorry\n1,9001,user,Too\n2,9003,user,Lost\n2,9003,agent,Oh\n2,9003,user,Help"
    assert said(f"ticket_id,Order #,role,text\n{rows}", "a.csv") == [
        ("1", ["Late", "Sorry", "Too"]),
        ("2", ["Lost", "Oh", "Help"]),
    ]
    assert said("ticket_id,order,role,text\n1,9002,bot,Milk?\n1,9001,user,Tea", "a.csv") == [("1", ["Tea", "Milk?"])]


def test_with_no_times_only_a_whole_dialogue_is_a_copy(said):
    rows = "c,user,yes\nc,user,yes\nc,agent,Done\n"
    assert said(f"chat_id,role,text\n{rows}{rows}", "a.csv") == [("c", ["yes", "yes", "Done"])]


@pytest.mark.parametrize("name", ["2.15469E+14", "2,15469E+14", "1e+18", "1234567890123450000"])
def test_an_id_that_a_spreadsheet_rounded_is_named(read, name):
    with pytest.raises(UsageError, match="rounded") as error:
        read(f"chat_id;role;text\n{name};user;Tea", "a.csv")
    assert name in str(error.value)


@pytest.mark.parametrize("name", ["12e45678", "1234567890123450", "+447700900123", "215469000000000"])
def test_other_ids_stay(said, name):
    assert said(f"chat_id,role,text\n{name},user,Tea", "a.csv") == [(name, ["Tea"])]


def test_one_error_gives_all_that_an_unknown_table_needs(said):
    rows = [f"{case},10:0{at},{('Kundin', 'Dienst')[at % 2]},Ein ganzer Satz {at}" for case in "AB" for at in (2, 1, 0)]
    saved = "\n".join(["Vorgang,Wann,Wer,Satz", *rows])
    with pytest.raises(UsageError) as error:
        said(saved, "a.csv")
    flags, in_a_file = (line for line in str(error.value).splitlines() if line.startswith(("  --table", "  table:")))
    texts = [f"Ein ganzer Satz {at}" for at in range(3)]
    for layout in (table_from(shlex.split(flags)[1:]).model_dump(), yaml.safe_load(in_a_file)["table"]):
        assert said(saved, "a.csv", **layout) == [("A", texts), ("B", texts)]
    assert "ganzer" not in str(error.value)


@pytest.mark.parametrize(
    "saved",
    [
        "1,user,Ada Quill\n1,agent,Hello",
        "user,Ada Quill\nagent,Hello\nuser,Tea",
        "chat_id,role,text\n1,Call me Ada Quill please,Tea",
    ],
)
def test_no_error_quotes_what_was_said(read, saved):
    with pytest.raises(UsageError) as error:
        read(saved, "a.csv")
    assert "quill" not in str(error.value).lower()


def test_no_reason_quotes_a_cell(read):
    skipped = read("chat_id,turn,role,text,slots\n1,,,Quill,\n2,,user,a,Quill\n3,Quill,user,a,\n3,Ada,user,b,", "a.csv")
    assert ["Quill" in one.reason for one in skipped] == [False] * 3
    assert "line 2 has no speaker" in skipped[0].reason


def workbook(**sheets):
    with xlsxwriter.Workbook(saved := BytesIO(), {"default_date_format": "d/m/yy h:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return saved.getvalue()


def test_a_workbook_reads_like_its_csv(read, said):
    header = ["Conversation ID", "Timestamp", "Role", "Text"]
    rows = [
        [215469123456789, datetime(2027, 3, 4, 9, 1), "user", 42],
        [215469123456789, datetime(2027, 3, 4, 9), "bot", 'How\n"many"?'],
    ]
    night = [["007", time(23, 59), "user", "Tea"], ["007", time(0, 1), "bot", "Milk?"]]
    saved = workbook(Summary=[["Chats", 2]], Empty=[], March=[["Export"], [], header, *rows], Night=[header, *night])
    assert said(saved, "a.xlsx") == [("215469123456789", ['How\n"many"?', "42"]), ("007", ["Tea", "Milk?"])]
    assert [one.today for one in read(saved, "a.xlsx")] == [date(2027, 3, 4), None]
    with pytest.raises(UsageError, match="rounded"):
        read(workbook(Chats=[header, [1.23456789012345e18, *rows[0][1:]]]), "a.xlsx")


def test_a_workbook_that_cannot_be_read_is_explained_by_its_widest_sheet(read):
    notes = [["A rather long heading of notes", "Another long heading of notes"], ["x", "y"]]
    chats = [["chat_id", "role", "Satz"], [1, "user", "Tee"], [1, "agent", "Milch?"]]
    with pytest.raises(UsageError, match=r"(?s)a\.xlsx/Chats .*text=satz"):
        read(workbook(Notes=notes, Chats=chats), "a.xlsx")


def test_a_workbook_with_a_cell_in_its_far_corner_is_refused(read):
    with xlsxwriter.Workbook(saved := BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "role")
        sheet.write("XFD1000", "x")
    with pytest.raises(UsageError, match="over the limit for a workbook"):
        read(saved.getvalue(), "a.xlsx")
