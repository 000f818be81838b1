"""`toqb stats`."""

from argparse import Namespace
from collections.abc import Iterable

from toqb_ray.analysis import stats as analysis
from toqb_ray.analysis.lengths import MEASURES, PERCENTILES
from toqb_ray.cli.terminal import print_json, results, show, table, warn
from toqb_ray.corpora.io.content import suffix_of
from toqb_ray.llm.spend import dollars
from toqb_ray.store.reviews import latest

_FILES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".parquet")


def stats(options: Namespace) -> None:
    source = options.source
    domains = analysis.of_file(source) if suffix_of(source) in _FILES else analysis.of_output(latest(source, warn))
    if options.json:
        print_json({name: analysis.as_json(language, generation) for name, language, generation in domains})
        return
    for name, language, generation in domains:
        show(f"{name}: {language.count if language else 0:,} queries", "bold")
        if language:
            _show_language(language)
        if generation:
            _show_generation(generation)
        show()


def _show_language(language: analysis.Language) -> None:
    names, words = [f"p{share}" for share in PERCENTILES], language.vocabulary
    rows = [(measure, *(getattr(getattr(language, measure), name) for name in names)) for measure in MEASURES]
    results.print(table(["", *names], rows))
    _line("Openings", (f"{pattern} … {share:.0%}" for pattern, share in language.openings))
    _line("Last sentences", (f"{pattern} … {share:.0%}" for pattern, share in language.closings))
    rankings = {"Words": words.top_words, "Verbs": words.top_verbs, "Nouns": words.top_nouns}
    for title, ranking in (rankings | {"Bigrams": words.bigrams.top, "Trigrams": words.trigrams.top}).items():
        _line(title, (word for word, _ in ranking[:10]))
    once = f"seen once: {words.bigrams.seen_once:.0%} of bigrams and {words.trigrams.seen_once:.0%} of trigrams"
    _line("Variety", [f"TTR {words.ttr}", f"MSTTR {words.msttr or 'needs more text'}", once])
    _line("Duplicates", [f"{language.exact_duplicates:,} exact", f"{language.near_duplicates:,} exact or near"])


def _show_generation(generation: analysis.Generation) -> None:
    _line("Yield", [f"{generation.passed} of {generation.answered:,} answered"])
    _line("By round", (f"{attempt}: {count:,}" for attempt, count in generation.by_attempt.items()))
    _line("Faults", (f"{kind} {count:,}" for kind, count in generation.faults.items()))
    for name, mean in generation.measures.items():
        _line(name, [str(mean)])
    if tokens := generation.tokens_a_query:
        cost = [f"{dollars(1000 * usd)} a thousand"] if (usd := generation.usd_a_query) else []
        _line("A query", [f"{tokens:,.0f} tokens", *cost])
    if generation.variants:
        _line(
            "Variants",
            (f"{name} {one.passed.hits:,} of {one.passed.trials:,}" for name, one in generation.variants.items()),
        )
    if generation.error_rate.trials:
        _line("Wrong in review", [f"{generation.error_rate} of {generation.error_rate.trials:,}"])


def _line(title: str, parts: Iterable[str]) -> None:
    show(f"{title + ':':<16} {', '.join(parts) or 'none'}")
