"""`toqb preview`."""

from argparse import Namespace

from toqb_ray.cli.display import Display
from toqb_ray.cli.flags import settings_from
from toqb_ray.cli.main import STOPPED_EARLY
from toqb_ray.cli.personal_data import show_replaced
from toqb_ray.cli.terminal import duration, results, say, show, table, warn
from toqb_ray.engine.commands.preview import Preview, PreviewedItem, PreviewedQuery
from toqb_ray.engine.commands.preview import preview as try_a_few
from toqb_ray.llm.prices import BATCH
from toqb_ray.llm.request import Reply
from toqb_ray.llm.spend import Spend, dollars, spend_line
from toqb_ray.settings import Settings

_MOST_CANDIDATES_SHOWN = 8


def preview(options: Namespace) -> int:
    settings = settings_from(options)
    result = try_a_few(settings, Display(), options.items)
    for trial in result.trials:
        _show_trial(trial)
    if result.forecasts:
        _show_forecast(result, settings)
    kept = f"kept in {settings.output} for the run" if settings.output else "not kept: give --output to keep them"
    say(f"This preview: {spend_line(result.spend)}. Its answers are {kept}.")
    if result.stopped:
        warn(f"Stopped: {result.stopped}")
    return STOPPED_EARLY if result.stopped or (result.trials and not result.forecasts) else 0


def _show_trial(trial: PreviewedItem) -> None:
    show(f"── {trial.domain} · {trial.item['id']} · {trial.item['status']}", "bold")
    for message in trial.messages:
        show(f"[{message.role}] {message.content}", "dim")
    show()
    show_replaced([trial.personal])
    _show_outcome(trial, with_calls=True)
    for name, outcome in trial.variants.items():
        show(f"+ {name} · {outcome.item['status']}", "bold")
        _show_outcome(outcome, with_calls=False)
    show()


def _show_outcome(trial: PreviewedQuery, with_calls: bool) -> None:
    candidates = list({one["query"]: one for one in trial.candidates}.values())
    for candidate in candidates[:_MOST_CANDIDATES_SHOWN]:
        show(f"{'✗' if candidate['faults'] else '✓'} {candidate['query']}", "" if candidate["faults"] else "green")
        if with_calls and candidate["calls"] and not candidate["faults"]:
            show(f"    calls: {candidate['calls']}")
        for fault in candidate["faults"]:
            show(f"    {fault['kind']}: {fault['detail']}", "yellow")
    if len(candidates) > _MOST_CANDIDATES_SHOWN:
        show(f"  and {len(candidates) - _MOST_CANDIDATES_SHOWN} more", "dim")
    if trial.item["status"] == "failed":
        show(trial.reason, "yellow")


def _show_forecast(result: Preview, settings: Settings) -> None:
    lines = [(name, forecast.items, forecast.spend) for name, forecast in result.forecasts.items()]
    total = sum((spend for *_, spend in lines), Spend())
    if len(lines) > 1:
        lines.append(("total", sum(items for _, items, _ in lines), total))
    unpriced = "free" if settings.embedded else "no price given"
    price = settings.generators()[0].price

    def costs(spend: Spend) -> tuple[str, str]:
        if not (spend.usd and price):
            return dollars(spend.usd) if spend.usd else unpriced, ""
        tokens = Reply((), spend.prompt_tokens, spend.completion_tokens)
        share = price.at(BATCH).of(tokens) / (price.at(settings.tier).of(tokens) or 1)
        return dollars(spend.usd), dollars(share * spend.usd)

    rows = [(name, items, one.requests, one.tokens, *costs(one)) for name, items, one in lines]
    show(f"The whole run, estimated from a sample of {len(result.trials)} (--items tries more):", "bold")
    results.print(table(["domain", "items", "requests", "tokens", "cost", "with --batch"], rows))
    if result.seconds:
        show(f"About {duration(result.seconds)}, at {result.bound_by}.")
    if total.usd / (1 + settings.batch) > settings.budget.usd or total.tokens > settings.budget.tokens:
        show("That is over the budget, so the run would stop early.", "yellow")
