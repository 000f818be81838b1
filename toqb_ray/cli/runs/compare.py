"""`toqb compare`."""

from argparse import Namespace

from toqb_ray.analysis.comparison import Comparison
from toqb_ray.cli.display import Display
from toqb_ray.cli.flags import settings_from
from toqb_ray.cli.runs.run import stopped_early
from toqb_ray.cli.terminal import print_json, results, say, show, table
from toqb_ray.engine.commands.compare import Factors, run_comparison
from toqb_ray.llm.spend import spend_line
from toqb_ray.tasks.domain_files import is_yaml


def compare(options: Namespace) -> int:
    factors = Factors(*(getattr(options, name) or () for name in Factors.__struct_fields__))
    if options.base_url and not options.model:
        options.model = next((model for model in factors.models if not is_yaml(model)), None)
    settings = settings_from(options)
    with Display() as display:
        outcome = run_comparison(settings, factors, display)
    if options.json:
        print_json({one.domain: one for one in outcome.comparisons})
    else:
        for one in outcome.comparisons:
            _show(one)
    summary = outcome.summary
    say(f"This run: {spend_line(summary.spend)}.")
    if outcome.page:
        say(f"The page: {outcome.page}")
    return 0 if summary.complete else stopped_early(summary, options)


def _show(result: Comparison) -> None:
    show(result.domain, "bold")
    for name, fact in result.facts.items():
        show(f"{name + ':':<11}{fact}")
    for headings, rows in (result.outcomes, result.against_leader, result.costs):
        if rows:
            show()
            results.print(table(headings, rows))
    show()
    for caveat in result.caveats:
        show(caveat)
    show(f"{result.conclusion}\n", "bold")
