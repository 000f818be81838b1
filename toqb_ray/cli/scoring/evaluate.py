"""`toqb eval`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout

from toqb_ray.cli.display import Display
from toqb_ray.cli.flags import given_flags
from toqb_ray.cli.main import FELL_SHORT, INTERRUPTED, STOPPED_EARLY
from toqb_ray.cli.terminal import print_json, results, say, show, table, warn
from toqb_ray.engine.commands import evaluate as engine
from toqb_ray.evaluation.options import EvalOptions
from toqb_ray.evaluation.results.evaluation import Evaluation
from toqb_ray.evaluation.results.gate import Change
from toqb_ray.evaluation.results.page import HEADINGS
from toqb_ray.evaluation.results.scores import DomainResult, ScoredRow
from toqb_ray.llm.spend import spend_line

_MOST_LISTED = 20


def evaluate(options: Namespace) -> int:
    given = given_flags(options) | {name: getattr(options, name) for name in EvalOptions.model_fields}
    with redirect_stdout(sys.stderr), Display() as display:  # what an assistant prints is no part of the scores
        evaluation = engine.evaluate(given.pop("output"), display, **given)
    if options.predictions is None and options.assistant is None:
        say(f"This run: {spend_line(evaluation.spend)}.")
    if evaluation.stopped:
        warn(f"Stopped, with no scores yet. {evaluation.stopped} {_how_to_continue(evaluation, options)}")
        return INTERRUPTED if evaluation.interrupted else STOPPED_EARLY
    if options.json:
        print_json(evaluation.scores)
    for name, result in evaluation.results.items():
        if not options.json:
            _show(result)
        lost = [row for row in result.queries.rows if row.failure]
        _list(f"{name}: no answer", lost if options.predictions is None else ())
        if name in evaluation.changes:
            _say_change(name, evaluation.changes[name])
    if evaluation.page:
        say(f"The scoring: {evaluation.file}\nThe misses: {evaluation.page}")
    for name, failures in evaluation.failures.items():
        for failure in failures:
            say(f"Failed: {name}: {failure}", "red")
    if options.assistant and any(result.queries.unanswered for result in evaluation.results.values()):
        warn(f"Only the unanswered are asked again. {_how_to_continue(evaluation, options)}")
    if evaluation.passed and (options.fail_under or options.baseline):
        say("The gate is passed.", "green")
    return 0 if evaluation.passed else FELL_SHORT


def _how_to_continue(evaluation: Evaluation, options: Namespace) -> str:
    from toqb_ray.cli.runs.run import how_to_continue  # it loads the engine, which --predictions does not need

    named = ["--name", evaluation.name] if options.assistant and not options.name else []
    return how_to_continue(options, *named)


def _show(result: DomainResult) -> None:
    for what, scores in result.sections().items():
        show(f"{result.domain}, {what}: {len(scores.rows):,}, with {scores.unanswered:,} unanswered", "bold")
        for name, accuracy in scores.overall.items():
            show(f"  {HEADINGS[name]:<16}{accuracy}")
    if one := result.tracking:
        show(f"Understood only as a query: {one.gained:,}. Only as a dialogue: {one.lost:,}. p = {one.p:.2g}")
    for what, parts in result.breakdowns().items():
        rows = [[name, part.count, part.errors, part.percent] for name, part in parts.items()]
        show()
        results.print(table([what, "queries", "errors", "accuracy"], rows))
    show()


def _say_change(domain: str, change: Change) -> None:
    say(f"{domain}, from the baseline: {change}", "bold")
    _list("Newly failing", change.newly_failing)
    _list("Newly passing", change.newly_passing)


def _list(title: str, rows: Sequence[ScoredRow]) -> None:
    if rows:
        say(f"{title} ({len(rows):,}{f', of which the first {_MOST_LISTED}' if rows[_MOST_LISTED:] else ''}):")
    for row in rows[:_MOST_LISTED]:
        say(f"  {row.question.id}: {' '.join(row.question.gold.query.split()):.160}")
        if row.reason:
            say(f"    {row.reason}", "dim")
