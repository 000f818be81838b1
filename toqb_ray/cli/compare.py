"""`toqb compare`."""

from argparse import Namespace

from toqb_ray.analysis import comparison
from toqb_ray.cli.display import Display
from toqb_ray.cli.flags import settings_from
from toqb_ray.cli.run import conclude
from toqb_ray.cli.terminal import print_json, results, say, show, table
from toqb_ray.engine.comparison import Factors, run_comparison
from toqb_ray.llm.spend import dollars, spend_line
from toqb_ray.store.dataset import Dataset
from toqb_ray.tasks.domain_files import is_yaml


def compare(options: Namespace) -> int:
    factors = Factors(*(getattr(options, name) or () for name in Factors.__struct_fields__))
    if options.base_url and not options.model:
        options.model = next((model for model in factors.models if not is_yaml(model)), None)
    settings = settings_from(options)
    with Display() as display:
        summary, names = run_comparison(settings, factors, display)
    if not summary.complete:
        return conclude(summary, options)

    dataset = Dataset.at(summary.output)
    comparisons = [comparison.compare(dataset, name, entrants, settings.limit) for name, entrants in names.items()]
    if options.json:
        print_json({one.domain: one for one in comparisons})
    else:
        for one in comparisons:
            _show(one)
    say(f"This run: {spend_line(summary.spend)}. The chart: {comparison.write_comparisons(dataset, comparisons)}")
    return 0


def _show(result: comparison.Comparison) -> None:
    measures = result.entrants[0].measures
    rows = [
        (
            one.name,
            one.success,
            "leader" if one.p is None else f"{one.p:.2g}",
            one.tokens,
            dollars(one.usd) if one.usd else "no price",
            *(f"{one.measures[name]:.3f}" if name in one.measures else "" for name in measures),
        )
        for one in result.entrants
    ]
    results.print(table([result.domain, "success (95% interval)", "p", "tokens", "cost", *measures], rows))
    show(f"{result.conclusion}\n", "bold")
