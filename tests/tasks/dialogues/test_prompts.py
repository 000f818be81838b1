import pytest

from tests.support.dialogues import prepared
from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.tasks.dialogues.task import DialogueTask
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.preprocess import as_text

TURNS = (Turn("system", "Hello"), Turn("user", "Two\xa0teas\nplease"), Turn("user", " "), Turn("user", "Got cake?"))


def messages(domain, guided=False):
    task = DialogueTask(domain, guided)
    ((_, item),) = task.items(
        [Dialogue("d", TURNS, domain.select.services + ("hotel",) * (domain.name == "taxi_multi"))]
    )
    return [(message.role, message.content) for message in task.prepare_item(item).prompt().messages]


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("user_and_system", "System: Hello\nUser: Two teas please\nUser: Got cake?"),
        ("user", "User: Two teas please\nUser: Got cake?"),
        ("user_unlabelled", "Two teas please. Got cake?"),
    ],
)
def test_the_three_preprocessing_options(option, text):
    assert as_text(TURNS, option) == text


@pytest.mark.parametrize(
    ("name", "option"), [("food", "user_unlabelled"), ("taxi_single", "user_unlabelled"), ("taxi_multi", "user")]
)
def test_the_papers_domains_use_its_prompt_and_the_option_that_it_found_best(name, option):
    ((role, text),) = messages(load_domain(name))
    assert role == "user"
    assert text.startswith("In the following [DIALOGUE], the USER has a conversation with SYSTEM. Pretend you're")
    assert text.endswith(f"in 1 paragraph.\n\n[Dialogue]:\n{as_text(TURNS, option)}")


def test_a_domain_file_can_bring_its_own_template_and_examples(tmp_path):
    (tmp_path / "cafe.yaml").write_text("""
prompt:
  template: "Ask once: {{ dialogue }}"
examples:
  - dialogue:
      - user: A mocha
      - system: Sugar?
      - user: no
    slots: {sugar: no, ready: 15:00, table: 007}
    query: I'd like a mocha with no sugar.
""")
    domain = load_domain(str(tmp_path / "cafe.yaml"))
    assert domain.examples[0].slots == {"sugar": "no", "ready": "15:00", "table": "007"}
    assert messages(domain) == [
        ("user", "Ask once: A mocha. no."),
        ("assistant", "I'd like a mocha with no sugar."),
        ("user", "Ask once: Two teas please. Got cake?"),
    ]


def test_other_domains_show_both_speakers_and_a_retry_names_the_fault():
    item = prepared("alarms", "U: A new alarm.", "S: When?", ("U: 7 am.", {"new_alarm_time": "7 am"}))
    first, retry = (item.prompt(*how).messages for how in ((), (1, item.check("Set an alarm for 8 am.").faults)))
    assert "A good query" in first[0].content
    assert first[-1].content == "User: A new alarm.\nSystem: When?\nUser: 7 am."
    assert retry[-1].content.startswith(first[-1].content) and '"8 am"' in retry[-1].content
