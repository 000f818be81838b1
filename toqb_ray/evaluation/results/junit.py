"""A scoring as JUnit XML: a suite for each domain, with a case for each query, and a suite for the gate."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from toqb_ray.errors import UsageError
from toqb_ray.evaluation.results.evaluation import Evaluation

_GATE = "toqb gate"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_unfinished_junit(path: str) -> None:
    """Written first, so that however a scoring ends, CI does not show an earlier file as its result."""
    root = Element("testsuites")
    case = SubElement(SubElement(root, "testsuite", name=_GATE), "testcase", classname=_GATE, name="scoring")
    SubElement(case, "error", message="The scoring did not finish. The log of `toqb eval` says why.")
    _write(path, root)


def write_junit(path: str, evaluation: Evaluation) -> None:
    root = Element("testsuites", name=evaluation.name)
    suites = {name: SubElement(root, "testsuite", name=name) for name in evaluation.results}
    for row in evaluation.rows:
        case = SubElement(suites[row["domain"]], "testcase", classname=row["domain"], name=row["id"])
        if not row["right"]:
            fault = SubElement(case, "error" if row["answer"] is None else "failure", message=row["reason"])
            fault.text = f"Query: {row['query']}\nGold: {row['calls']}\nAnswer: {row['answer'] or 'none'}"
    gate = SubElement(root, "testsuite", name=_GATE)
    for name, failures in evaluation.failures.items():
        case = SubElement(gate, "testcase", classname=_GATE, name=name)
        if failures:
            SubElement(case, "failure", message="; ".join(failures))
    _write(path, root)


def _write(path: str, root: Element) -> None:
    for group in (root, *root):
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            group.set(count, str(len(list(group.iter(tag)))))
    indent(root)
    text = _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    try:
        (file := Path(path).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', encoding="utf-8")
    except OSError as error:
        raise UsageError(f"--junit: cannot write {path}: {error.strerror}.") from None
