"""`toqb stats`."""

from argparse import Namespace
from collections.abc import Iterable

from toqb_ray.analysis import stats as analysis
from toqb_ray.analysis.text.lengths import MEASURES, PERCENTILES
from toqb_ray.cli.terminal import print_json, results, show, table, warn
from toqb_ray.corpora.io.content import suffix_of
from toqb_ray.llm.spend import Cost, dollars, ledger_line
from toqb_ray.store.journal import ledger_of
from toqb_ray.store.reviews.overlay import latest

_FILES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".parquet")


def stats(options: Namespace) -> None:
    dataset = None if suffix_of(options.source) in _FILES else latest(options.source, warn)
    domains = analysis.of_output(dataset) if dataset else analysis.of_file(options.source)
    if options.json:
        print_json({name: analysis.as_json(language, generation) for name, language, generation in domains})
        return
    of_rows = Cost()
    for name, language, generation in domains:
        show(f"{name}: {language.count if language else 0:,} queries", "bold")
        if language:
            _show_language(language)
        if dataset and generation:
            _line(
                "Intents", (f"{intent} {count:,}" for intent, count in analysis.intents(dataset, name).queries.items())
            )
            _show_generation(generation)
            of_rows += generation.with_variants.cost
        show()
    if dataset:
        ledger = ledger_of(dataset.store, dataset.manifest)
        _line("Today's rows", [str(of_rows)])
        _line("Other requests", [str(ledger.spend.cost - of_rows)])
        _line("All runs", [ledger_line(ledger)])


def _show_language(language: analysis.TextStatistics) -> None:
    names, words = [f"p{share}" for share in PERCENTILES], language.vocabulary
    rows = [(measure, *(getattr(getattr(language, measure), name) for name in names)) for measure in MEASURES]
    results.print(table(["", *names], rows))
    _line("Openings", (f"{pattern} … {share:.0%}" for pattern, share in language.openings))
    _line("Last sentences", (f"{pattern} … {share:.0%}" for pattern, share in language.closings))
    rankings = {"Words": words.top_words, "Verbs": words.top_verbs, "Nouns": words.top_nouns}
    for title, ranking in (rankings | {"Bigrams": words.bigrams.top, "Trigrams": words.trigrams.top}).items():
        _line(title, (word for word, _ in ranking[:10]))
    grams = {"bigrams": words.bigrams, "trigrams": words.trigrams}
    once = (f"{one.seen_once:.0%} of {name} seen once" for name, one in grams.items() if one.distinct)
    _line(
        "Variety", [f"TTR {words.ttr if words.tokens else 'none'}", f"MSTTR {words.msttr or 'needs more text'}", *once]
    )
    _line("Duplicates", [f"{language.exact_duplicates:,} exact", f"{language.near_duplicates:,} exact or near"])


def _show_generation(generation: analysis.Generation) -> None:
    made = generation.plain
    fates = f"{made.skipped:,} skipped + {made.failed:,} with no answer + {made.rejected:,} rejected"
    _line("Items", [f"{made.items:,} = {fates} + {made.verified:,} passed"])
    _line("Yield", [made.passed.with_counts])
    _line("By round", (f"{attempt}: {count:,}" for attempt, count in generation.by_attempt.items()))
    reviews = {
        "removed": made.removed_in_review,
        "accepted": made.accepted_in_review,
        "rewritten": made.rewritten_in_review,
    }
    if any(reviews.values()):
        _line("In review", (f"{count:,} {what}" for what, count in reviews.items()))
    if generation.error_rate.trials:
        _line("Wrong in review", [generation.error_rate.with_counts])
    _line("Faults", (f"{kind} {count:,}" for kind, count in generation.faults.items()))
    for name, mean in generation.measures.items():
        _line(name, [str(mean)])
    _line("Its rows cost", [str(made.cost)])
    if tokens := made.cost.tokens_each(made.queries):
        cost = [f"{dollars(1000 * usd)} a thousand"] if (usd := made.cost.usd_each(made.queries)) else []
        _line("A query", [f"{tokens:,.0f} tokens", *cost])
    for name, one in generation.variants.items():
        _line(f"+ {name}", [f"{one.queries:,} queries", f"yield {one.passed.with_counts}", str(one.cost)])


def _line(title: str, parts: Iterable[str]) -> None:
    show(f"{title + ':':<16} {', '.join(parts) or 'none'}")
