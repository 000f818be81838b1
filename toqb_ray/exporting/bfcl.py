"""Cases as the questions and possible answers of the Berkeley Function Calling Leaderboard, version 4.

Its checker is its own, and takes a list of the accepted values for each argument, with "" if it may be left out. Our
scorer is asked about each such choice, so what is optional is decided in one place.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from toqb_ray.checks.verdict import ArgumentPath
from toqb_ray.evaluation.answers import spelled_as
from toqb_ray.evaluation.cases import CaseScorer, system_message
from toqb_ray.exporting.schemas import Schema, spelled_out
from toqb_ray.exporting.suite import ExportedCase, ExportedDomain

_CATEGORIES = ("irrelevance", "multiple", "parallel_multiple")
"""For no call, one and several. "Multiple" says that the model picks among the tools."""
QUESTIONS = {name: f"toqb_bfcl_data/BFCL_v4_{name}.json" for name in _CATEGORIES}
ANSWERS = {name: f"toqb_bfcl_data/possible_answer/BFCL_v4_{name}.json" for name in _CATEGORIES[1:]}

_TYPES = {"object": "dict", "number": "float"} | {name: name for name in ("string", "integer", "boolean", "array")}
_TYPE_OF = {str: "string", bool: "boolean", int: "integer", float: "number"}
_LEFT_OUT = ""

Accepts = Callable[[ArgumentPath, Any], bool]
"""Whether the gold calls are still right with this value at this place."""


def entries(cases: Iterable[ExportedCase], domains: Mapping[str, ExportedDomain]) -> dict[str, list[dict[str, Any]]]:
    """The lines of each file."""
    scorers = {name: CaseScorer(domain.definition) for name, domain in domains.items()}
    functions = {name: [_function(tool["function"]) for tool in domain.tools] for name, domain in domains.items()}
    lines: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for case in cases:
        category = _CATEGORIES[min(len(case.calls), 2)]
        id = f"{category}_{len(lines[QUESTIONS[category]])}"
        answers = _answers(case, functions[case.domain], scorers[case.domain])
        system = {"role": "system", "content": system_message("", case.today)}
        lines[QUESTIONS[category]].append(
            {
                "id": id,
                "question": [[system, {"role": "user", "content": case.query}]],
                "function": [_answerable(function, answers) for function in functions[case.domain]],
                "toqb": {"domain": case.domain, "id": case.id, "variant": case.variant},
            }
        )
        if answers:
            lines[ANSWERS[category]].append({"id": id, "ground_truth": answers})
    return lines


def _function(tool: Mapping[str, Any]) -> dict[str, Any]:
    parameters = _with_bfcl_types(spelled_out(tool.get("parameters", {})) | {"type": "object"})
    parameters = {"properties": {}, "required": []} | parameters
    return {"name": tool["name"], "description": tool.get("description", ""), "parameters": parameters}


def _with_bfcl_types(schema: Schema) -> Schema:
    """BFCL needs one type everywhere, by Python's name, and a description. Of several types, it gets the first."""
    while choices := [one for one in schema.get("anyOf", ()) if one.get("type") != "null"]:
        schema = choices[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    stated = schema.get("type", [])
    implied = ["object"] * ("properties" in schema) + [_TYPE_OF.get(type(one)) for one in schema.get("enum", ())]
    names = [*(stated if isinstance(stated, list) else [stated]), *implied]
    type_ = next((_TYPES[name] for name in names if name in _TYPES), "any")
    own: Schema = {"description": "", **schema, "type": type_}
    if "properties" in own:
        own["properties"] = {name: _with_bfcl_types(inner) for name, inner in own["properties"].items()}
    if own["type"] == "array":
        own["items"] = _with_bfcl_types(own.get("items", {}))
    return own


def _answerable(function: dict[str, Any], answers: list[dict[str, Any]]) -> dict[str, Any]:
    """BFCL fails a call without an argument that its tool requires, even one that the user never gave."""
    calls = [answer[function["name"]] for answer in answers if function["name"] in answer]
    parameters = function["parameters"]
    required = [name for name in parameters["required"] if all(_LEFT_OUT not in one.get(name, ()) for one in calls)]
    return function | {"parameters": parameters | {"required": required}}


def _answers(case: ExportedCase, functions: list[dict[str, Any]], scorer: CaseScorer) -> list[dict[str, Any]]:
    def accepts(path: ArgumentPath, value: Any) -> bool:
        return scorer.score(case.gold, _changed(case.calls, path, value))[0]

    schemas = {function["name"]: function["parameters"] for function in functions}
    names = [spelled_as(call["name"], schemas) for call in case.calls]  # a corpus's intent may be no name for a tool
    return [
        {name: _accepted(case.calls[at]["arguments"], schemas.get(name, {}), (at, "arguments"), accepts)}
        for at, name in enumerate(names)
    ]


def _accepted(
    given: dict[str, Any], schema: Schema, path: ArgumentPath, accepts: Accepts, top: bool = True
) -> dict[str, Any]:
    """The checker reads such lists for the arguments and for the objects directly in them, and no deeper."""
    properties = schema.get("properties", {})
    accepted = {}
    for name in given | properties:
        inner, here = properties.get(name, {}), (*path, name)
        gold = (
            [_with_accepted_values(given[name], inner, here, accepts) if top else given[name]] if name in given else []
        )
        others = [one for one in _named_values(inner) if one != given.get(name) and accepts(here, one)]
        optional = name not in given or accepts(here, _LEFT_OUT)
        accepted[name] = [*gold, *others, *[_LEFT_OUT] * optional]
    return accepted


def _with_accepted_values(value: Any, schema: Schema, path: ArgumentPath, accepts: Accepts) -> Any:
    if schema.get("type") == "array" and isinstance(value, str | int | float):  # other rows have several
        return [value]
    if isinstance(value, dict) and schema.get("type") == "dict":
        return _accepted(value, schema, path, accepts, top=False)
    if isinstance(value, list) and schema.get("items", {}).get("type") == "dict":
        return [_with_accepted_values(member, schema["items"], (*path, at), accepts) for at, member in enumerate(value)]
    return value


def _named_values(schema: Schema) -> list[Any]:
    values = [schema.get("default"), *schema.get("enum", ()), *[True, False] * (schema.get("type") == "boolean")]
    return list(dict.fromkeys(one for one in values if type(one) in _TYPE_OF and one != _LEFT_OUT))


def _changed(whole: Any, path: ArgumentPath, value: Any) -> Any:
    step, rest = path[0], path[1:]
    copy = whole.copy()
    if rest or value != _LEFT_OUT:
        copy[step] = _changed(whole[step], rest, value) if rest else value
    else:
        del copy[step]
    return copy
