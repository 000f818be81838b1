from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.rules import Rules
from toqb_ray.checks.values.comparison import same_value

SLOTS = {kind: kind for kind in ("time", "date", "money", "choice", "name", "identifier")}
SLOTS |= {"flag": {"kind": "flag", "cues": "wifi"}, "stay": {"kind": "count", "cues": ["nights", "days"]}}
RULES = CompiledRules(Rules(slots=SLOTS))
FRIDAY = date(2019, 3, 1)


def taken(slot, gold, answers, *context):
    return [answer for answer in answers if same_value(RULES, slot, gold, answer, *context)]


@pytest.mark.parametrize(
    ("slot", "gold", "same", "different"),
    [
        ("time", "15:00", "2027-01-02T15:00:00|2027-01-02 15:00:00+01:00|15:00:00.000Z", "2027-01-02T03:00|after 3pm"),
        ("time", "15:00", "3 pm", "not 15:00|15:00 or 16:00|15:00-16:00|any time but 15:00|other than 3 pm"),
        ("time", "after 15:00", "15:00", "before 15:00"),
        ("time", "the morning", "in the morning", "the evening|08:00"),
        ("other", "2027-01-02T15:00:00Z", "January 2nd at 3 pm|2027-01-02T16:00+01:00", "2027-01-03T15:00:00Z"),
        ("date", "March 6th", "2019-03-06|3/6|06.03.2019|6 Mar|2019-03-06T00:00:00|Wednesday, March 6", "3/7|the 6th"),
        ("date", "March 6th", "the sixth of March", "not March 6th|March 6th or 7th|March 6-7|March 6 and 7|April 6"),
        ("date", "2019-03-06", "March 6, 2019|2019/03/06|March 6", "2020-03-06|2019-06-03|March 6th 2018|Wednesday"),
        ("other", "3/3", "March 3rd|2019-03-03", "3/4|3"),
        ("date", "3/6", "03/06", "6/3"),
        ("date", "Friday", "2019-03-08|this Friday", "2019-03-09|last Friday"),
        ("date", "tomorrow", "Tomorrow.", "today|the day after tomorrow|2019-03-02"),
        ("flag", "yes", "1|true", "0|2|not true"),
        ("other", "False", "0|no", "1"),
        ("money", "$120", "120|120.00|USD 120|120 bucks", "120 euros|£120|¥120|120 EUR|120 cents|-120|$120 or $130"),
        ("stay", "2", "two nights|2 days|2.0", "2 weeks|2.5|2 or 3|not 2"),
        ("other", "5 minutes", "5 min|5", "5 hours"),
        ("other", "-37.7749", "-37.77490", "37.7749|-37.7748"),
        ("other", "12000", "12,000", "120.00|-12000"),
        ("choice", "cheap", "Cheap|cheap price", "not cheap|cheap or expensive"),
        ("choice", "late delivery", "late_delivery", "early delivery"),
        ("name", "Portland, OR", "Portland", "Portland, ME|Oregon"),
        ("name", "Fresno", "Fresno, CA", "Fresno, Anaheim"),
        ("name", "Alder Court", "alder court", "not Alder Court|Alder Court or Yew Mill"),
        ("stay", "250 g", "250g|250 grams|250 gm|250", "250 kg|250 mg|250 l"),
        ("other", "20 mg", "20mg", "20 g|20 L|20 ml"),
        ("other", "0.25 mg", ".25 mg", "25 mg"),
        ("other", "pat.o'hara@shop.test", "Pat.O'Hara@shop.test", "pat.ohara@shop.test|hara@shop.test"),
        ("other", "2L", "2 l|2 litres|2", "2 lb|2 ml"),
        ("other", "68F", "68|68 degrees F", "86F"),
        ("choice", "750 grams", "750 g|750g", "750 kg|75 g|750 mg"),
        ("choice", "9 North Elm Street", "9 N. Elm St.|9 n elm st", "9 S Elm St|9 North Elm Road|19 N Elm St"),
        ("choice", "Flat 1 23 Elm Road", "flat 1 23 elm rd", "Flat 12 3 Elm Road"),
        ("name", "LS6 2QT", "ls62qt", "LS62 QT1|LS6 2QU"),
        ("choice", "blue T-shirt", "blue tshirt", "blue shirt"),
        ("choice", "anna.lee", "Anna.Lee", "annalee"),
        ("choice", "614.228.9041", "6142289041|(614) 228-9041", "614.228.9042"),
        ("seat", "9F", "9f", "9|9C"),
        ("other", "12h", "12 hrs", "12 days"),
        ("choice", "Got A Broken Lamp", "got broken lamp", "got a broken desk"),
        ("conversion_rate", "1.50", "1.5", "1.05"),
        ("release_date", "06.03.2019", "6.3.2019", "7.3.2019"),
        ("identifier", "702.114.08", "70211408", "702.11.408"),
        ("choice", "./notes.txt", "notes.txt", "./notes"),
        ("stay", "3 days", "3d", "3h"),
        ("choice", "31A", "31a|31 A|31-A", "31|31C"),
        ("other", "31", "31.0", "31A"),
        ("choice", "hepatitis A vaccine", "Hepatitis-A vaccine", "hepatitis vaccine|hepatitis B vaccine"),
        ("app_version", "4.10", "v4.10|4.10.0", "4.1|4.100|410"),
        ("identifier", "KT-40.5", "kt 40.5|KT40.5", "KT-405|KT-4.05"),
        ("identifier", "88/2-31", "88-2-31|88/2 31", "88/23-1"),
        ("identifier", "KT-204-177", "KT204177|kt 204 177", "KT-20-4177"),
        ("identifier", "10.20.1.115", "10.20.1.115.", "10.20.11.15"),
        ("identifier", "614-228-9041", "614.228.9041|(614) 2289041|+1 614 228 9041", "614-228-9042"),
        ("choice", "/srv/db/main.db", "/srv/db/main.db/", "/srv/db/main|srv/db/main.db|/srv/db/main/db"),
        ("other", "https://shop.test/a", "shop.test/a", "http://shop.test/a|https://shop.test"),
    ],
)
def test_a_value_is_the_golds_in_any_spelling_and_no_other_is(slot, gold, same, different):
    assert taken(slot, gold, f"{same}|{different}".split("|")) == same.split("|")


@pytest.mark.parametrize(
    ("gold", "same", "different"),
    [
        ("March 6th", "2019-03-06|the 6th|next Wednesday|in 5 days", "2020-03-06|2018-03-06|Thursday"),
        ("6th of this month", "2019-03-06", "2019-04-06"),
        ("6th of next month", "2019-04-06", "2019-03-06"),
        ("December 29th", "2018-12-29|2019-12-29", "2020-12-29"),
        ("day after tomorrow", "2019-03-03|this Sunday|3/3", "2019-03-02"),
        ("Monday next week", "2019-03-04|next Monday", "2019-03-11"),
        ("next Friday", "2019-03-08", "2019-03-01|this Friday"),
        ("2019-02-28", "yesterday|last Thursday", "Thursday"),
    ],
)
def test_a_relative_day_is_worked_out_from_today(gold, same, different):
    assert taken("date", gold, f"{same}|{different}".split("|"), FRIDAY) == same.split("|")


@pytest.mark.parametrize(
    ("slot", "gold", "query", "same", "different"),
    [
        ("money", "120", "Send $120 to Bo.", "$120", "120 euros"),
        ("stay", "75", "Refund me $75.", "$75|75 USD|75 dollars", "75 euros"),
        ("time", "7:30", "A table at 7:30.", "19:30|07:30", "19:00"),
        ("time", "7:30", "Wake me at 7:30 am.", "07:30", "19:30"),
        ("date", "2019-12-29", "I bought it on December 29th.", "2026-12-29", "2019-12-28"),
        ("date", "2019-12-29", "I bought it on December 29th, 2019.", "12/29/19", "2026-12-29"),
        ("other", "2027-01-02T15:00:00", "A taxi at 3 pm.", "15:00|2027-01-01T15:00", "16:00"),
        ("other", "2027-01-02T15:00:00", "A taxi on January 2nd at 3 pm.", "1/2 15:00", "15:00|2027-01-01T15:00"),
    ],
)
def test_the_query_settles_what_the_gold_leaves_open_and_an_answer_need_know_no_more(
    slot, gold, query, same, different
):
    assert taken(slot, gold, f"{same}|{different}".split("|"), None, query) == same.split("|")


@given(st.dates(date(2000, 1, 1), date(2090, 1, 1)), st.integers(0, 150), st.integers(1, 400))
def test_every_day_is_itself_in_words_and_no_later_one_is(today, ahead, later):
    day = today + timedelta(ahead)
    for gold in (str(day), f"{day:%B} {day.day}", f"{day.day} {day:%b %Y}"):
        assert taken("date", gold, [str(day), str(day + timedelta(later))], today)[0] == str(day)
        assert not same_value(RULES, "date", gold, str(day + timedelta(later % 300 + 1)), today)
