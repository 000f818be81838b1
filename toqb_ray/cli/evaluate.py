"""`toqb eval`."""

from argparse import Namespace

from toqb_ray.cli.terminal import print_json, results, say, show, table, warn
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.evaluation.exam import exams_of
from toqb_ray.evaluation.page import HEADINGS, write_page
from toqb_ray.evaluation.predictions import read_predictions
from toqb_ray.evaluation.scores import Result, result_of
from toqb_ray.llm.spend import spend_line
from toqb_ray.store.reviews import latest


def evaluate(options: Namespace) -> int:
    if options.predictions and (options.model or options.base_url or options.run_file or options.examples):
        raise UsageError("--predictions are answers already. Drop it, or drop the model and its options.")
    dataset = latest(options.output, warn)
    every = exams_of(dataset, options.domain or (), options.split or (), options.first)
    for exam in every:
        if exam.unlabelled:
            warn(f"{exam.domain.name}: {exam.unlabelled:,} queries have no gold slots, and are left out.")
    exams = [exam for exam in every if exam.queries]
    if options.predictions:
        assistant = options.predictions.rpartition("/")[2]
        answers = read_predictions(options.predictions, exams, options.dialogues, warn)
    else:
        from toqb_ray.cli.display import Display
        from toqb_ray.cli.flags import settings_from
        from toqb_ray.cli.run import conclude
        from toqb_ray.engine.assistant import ask

        settings = settings_from(options)
        with Display() as display:
            summary, answers = ask(settings, exams, options.dialogues, options.answer == "tool", display)
        if not summary.complete:
            return conclude(summary, options)
        assistant = settings.model_name
        say(f"This run: {spend_line(summary.spend)}. The answers are in {summary.output}")
    scored = [result_of(exam, answers[exam.domain.name], options.dialogues) for exam in exams]
    if options.json:
        print_json({result.domain: result.as_json() for result in scored})
    else:
        for result in scored:
            _show(result)
    try:
        say(f"The misses: {write_page(dataset.store, assistant, scored)}")
    except StoreError as error:  # a benchmark may well be shared read-only
        warn(f"The page of misses was not written. {error}")
    return 0


def _show(result: Result) -> None:
    for what, scores in result.rows().items():
        show(f"{result.domain}, {what}: {len(scores.marks):,}, with {scores.unanswered:,} unanswered", "bold")
        for name, estimate in scores.overall.items():
            show(f"  {HEADINGS[name]:<16}{estimate}")
    if one := result.tracking:
        show(f"Understood only as a query: {one.gained:,}. Only as a dialogue: {one.lost:,}. p = {one.p:.2g}")
    slots = result.queries.slots.items()
    rows = [(name, count, *(f"{one.value:.1%}" for one in scores.values())) for name, (count, scores) in slots]
    results.print(table(["slot", "gold values", "precision", "recall", "F1"], rows))
    show()
