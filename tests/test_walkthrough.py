"""The worked example of the docs, command by command, on a strong model's recorded answers."""

import re
import shlex
import shutil

import toqb_ray
from tests.support.product import ROOT, toqb
from tests.support.recording import Recording

PAGE = (ROOT / "docs/walkthrough.md").read_text()


def test_each_command_runs_and_prints_what_the_page_shows(tmp_path):
    folder = shutil.copytree(ROOT / "examples/bikes", tmp_path / "bikes")
    recording = Recording(ROOT / "tests/recorded/bikes")
    with recording.endpoint() as endpoint:
        env = {
            "OPENAI_BASE_URL": endpoint.url,
            "OPENAI_API_KEY": "none",
            "TOQB_PRIVACY_KEY": "the key of the recording",
        }
        done = [toqb(*shlex.split(line), cwd=folder, env=env) for line in re.findall(r"```sh\ntoqb (.*)\n```", PAGE)]
    if recording.unanswered:
        recording.save_unanswered()
    assert not recording.unanswered, "A request has changed. Record it again, as tests/recorded/README.md says."
    assert [one.returncode for one in done] == [0, 0, 0, 1], done[-1].stderr
    for one, shown in zip(done[2:], re.findall(r"```text\n(.*?)\n```", PAGE, re.DOTALL), strict=True):
        printed = " ".join((one.stdout + one.stderr).split())
        assert [line for line in shown.splitlines() if " ".join(line.split()) not in printed] == []
    assert (folder / "junit.xml").read_text().count("<failure") == 4
    slots = toqb_ray.load(folder / "out").explode("slots").unnest("slots").filter(name="change_address.address")
    assert slots["required"].to_list() == [True, True], "a long address is no free text"
