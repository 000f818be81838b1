import pytest

from tests.support.dialogues import task_with
from toqb_ray.checks.rules import Rules
from toqb_ray.checks.values.comparison import same_value
from toqb_ray.config import validate
from toqb_ray.errors import UsageError
from toqb_ray.tasks.authoring.domain_check import example_faults
from toqb_ray.tasks.domain_files import built_in_domains, load_domain


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"slots": {"a": "place"}}, "slots.a.kind: Input should be 'name'"),
        ({"slots": {"a": {"kind": "time", "role": "from"}}}, "the role 'from' needs `kind: name`"),
        ({"slots": {"a": "flag"}}, "a flag needs `cues`"),
        ({"slots": {"a": {"kind": "name", "cues": "x"}}}, "only a count or a flag has `cues`"),
        ({"slots": {"a": {"kind": "name", "rol": "to"}}}, "Did you mean 'role'?"),
        ({"aliases": {"cola": "pop", "soda": ["Pop"]}}, "'Pop' is given for both 'cola' and 'soda'"),
        ({"tools": [{"name": "a"}, {"name": "a"}]}, "'a' is defined twice"),
        ({"tools": [{"name": "a", "parameters": {"type": "text"}}]}, "not a JSON Schema at $.type"),
        ({"tools": [{"name": "a", "parameters": {"$ref": "http://127.0.0.1/a"}}]}, "only into the tool's own schema"),
        ({"tools": [{"name": "a", "parameter": {}}]}, "Did you mean 'parameters'?"),
        ({"today": "soon"}, "today: Input should be a valid date"),
        ({"vocabulary": ["--"]}, "'--' holds no word"),
        ({"slots": {"when": "time"}, "corrections": {"d1": {"whenn": "9:00"}}}, "Did you mean 'when'?"),
        ({"slots": {"when": "time"}, "corrections": {"d1": {"when": "soon"}}}, "'soon' is not a time"),
    ],
)
def test_a_mistake_in_the_rules_is_explained(content, message):
    with pytest.raises(UsageError) as error:
        validate(Rules, content, "mine.yaml")
    assert message in str(error.value)


KINDS = {"time": "time", "date": "date", "count": "count", "money": "money", "name": "name", "items": "items"}
TYPED = task_with(slots={**KINDS, "flag": {"kind": "flag", "cues": "wifi"}})


@pytest.mark.parametrize(
    ("slot", "one", "same", "different"),
    [
        ("time", "15:00", "3 pm", "3 am"),
        ("time", "05:00", "five in the morning", "5 PM"),
        ("time", "15:30", "half past 3 in the afternoon", "3:30"),
        ("time", "24:45", "quarter to one at night", "12:45 pm"),
        ("time", "00:00", "midnight", "noon"),
        ("date", "March 3rd", "the third of March", "March 13th"),
        ("date", "next Friday", "Friday next week", "this Friday"),
        ("count", "21", "twenty-one", "twenty"),
        ("count", "1", "just me", "me and my wife"),
        ("money", "$1,630", "one thousand six hundred and thirty dollars", "$163"),
        ("money", "$125", "one hundred and twenty five bucks", "$120"),
        ("flag", "yes", "True", "no"),
        ("name", "St. John's College", "the saint johns college", "John's Chop House"),
        ("items", "two tacos, no onions", "2 tacos without onion", "two tacos with onions"),
        ("undeclared", "+17465550123", "(746) 555-0123", "746 555 0124"),
        ("undeclared", "2027-03-06", "March 6th", "March 16th"),
        ("undeclared", "19:00", "7 p.m.", "19:30"),
    ],
)
def test_values_compare_by_their_kind(slot, one, same, different):
    assert same_value(TYPED.rules, slot, one, same)
    assert not same_value(TYPED.rules, slot, one, different)


@pytest.mark.parametrize("name", [name for name in built_in_domains() if load_domain(name).task == "dialogues"])
def test_a_domains_examples_pass_its_own_checks(name):
    assert list(example_faults(load_domain(name))) == []
