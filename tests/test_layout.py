"""What keeps the code easy to find one's way in."""

import re
from collections import Counter

from tests.support.product import ROOT

PACKAGE = ROOT / "toqb_ray"


def test_no_class_name_is_used_twice():
    names = Counter(
        name for file in PACKAGE.rglob("*.py") for name in re.findall(r"(?m)^class (\w+)", file.read_text())
    )
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []


def test_each_folder_of_tests_mirrors_one_of_the_package():
    folders = {file.parent.relative_to(ROOT / "tests") for file in (ROOT / "tests").rglob("test_*.py")}
    assert [folder for folder in folders if not (PACKAGE / folder).is_dir()] == []


def test_the_architecture_names_only_files_that_exist():
    names = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text())
    assert len(names) > 30 and [name for name in names if not (PACKAGE / name).is_file()] == []
