"""docs/measurements.md and the README's headlines, from the saved results.

A benchmark is a function from `smoke` to a Result. Its docstring is its description on the page.
"""

import inspect

from tests.bench import (
    ceilings,
    chats,
    commands,
    cost,
    faithfulness,
    meanings,
    personal_data,
    reading,
    retrieval,
    review_order,
    scale,
    scenarios,
    utterances,
)

SECTIONS = {
    "Accuracy": [faithfulness.accuracy],
    "Whole runs": [chats.whole_runs, chats.sgd_calls],
    "Review order": [review_order.review_order],
    "Meanings": [meanings.meanings],
    "Single utterances": [utterances.utterances],
    "Personal data": [personal_data.personal_data],
    "Request quota": [scenarios.request_quota],
    "Token quota": [scenarios.token_quota],
    "Cost": [cost.cost],
    "Throughput": [scenarios.throughput, scenarios.slow_endpoint],
    "Each command": [commands.commands],
    "Reading": [reading.reading],
    "Scale": [scale.scale, scale.million, scale.recovery, ceilings.driver, ceilings.limiter],
    "Examples": [retrieval.examples, retrieval.examples_for_slots, retrieval.picking],
}
BENCHMARKS = {benchmark.__name__: benchmark for section in SECTIONS.values() for benchmark in section}

_HEADLINES = {
    "accuracy": "With a strong model's recorded rulings, it kept {kept:,} of {right:,} right queries and caught "
    "{caught:,} of {wrong:,} wrong ones, on unseen, model-labelled data.",
    "whole_runs": "With a strong model's recorded answers, {chats:,} real chats with no annotations gave {queries:,} "
    "queries, {first:,} of them in the first round.{reading}",
    "request_quota": "It used {used:.1%} of a simulated endpoint's quota, with {refused:,} requests refused.",
    "cost": "Where {wrong:.0%} of a simulated model's candidates are wrong, it gets {a_dollar:.1f} times Curator's "
    "queries from a dollar, and {a_request:.1f} times from a request.",
    "personal_data": "On unseen, model-labelled chats it replaced {fewest_names:.0%} to {most_names:.0%} of names, and "
    "{emails_gone:,} of {emails:,} emails.",
}

_OPENING = """\
# Measurements

The benchmarks in `tests/bench` write this page. Each result gives its command, machine, date and commit. A benchmark
that has not been run is left out.

```
make bench                              # about 40 minutes
make bench ONLY="cost throughput"       # some of them
make bench ONLY="--smoke cost"          # at a tiny size, saving nothing
```

`TOQB_TEST_DATA` names the folder of the real corpora. `TOQB_BENCH_RECORDING` names that of a model's recorded answers,
which quote the corpora and so are not in the repository.

No figure comes from a hosted provider. Speed, quota and cost are measured against a simulated endpoint on loopback,
over made-up taxi dialogues. It enforces its limits with a bucket of one second, charges the prompt plus every
candidate's cap up front, has log-normal latency, and does the counting. It uses the same cores as the tool. Each time
is from one run on a machine whose speed varies, so compare times within a table.

The peers are Bespoke Curator, Ray Data's HTTP processor and a plain `AsyncOpenAI` script. Except under Cost, they are
handed finished prompts and verify nothing, while toqb reads the corpus, verifies and ranks every candidate, and writes
its journal, tables and report. It has a judge only where a section says so. It keeps personal data, as the peers do:
replacing that takes more CPU time than all the rest.
"""


def page(results):
    parts = [_OPENING]
    for heading, section in SECTIONS.items():
        if names := [benchmark.__name__ for benchmark in section if benchmark.__name__ in results]:
            parts += [f"## {heading}\n", *(rendered(name, results[name]) for name in names)]
    return "\n".join(parts)


def rendered(name, saved):
    """A description's first paragraph leads to the figures, and its method and limits follow them."""
    lead, _, method = inspect.getdoc(BENCHMARKS[name]).partition("\n\n")
    stamp = f"<sub>`{saved.command}`, {saved.date}, commit {saved.commit}, on {saved.machine}.</sub>"
    parts = [lead, *map(_table, saved.result.tables), " ".join(saved.result.sentences), method, stamp]
    return "\n\n".join(filter(None, parts)) + "\n"


def headlines(results):
    return "".join(
        f"- **[{heading}](docs/measurements.md#{heading.lower().replace(' ', '-')}).** "
        f"{_HEADLINES[name].format(**results[name].result.headline)}\n"
        for heading, section in SECTIONS.items()
        for name in (benchmark.__name__ for benchmark in section)
        if name in _HEADLINES and name in results
    )


def _table(table):
    head, *rows = (f"| {' | '.join(row)} |" for row in (table.headings, *table.rows))
    return "\n".join([f"{table.caption}:", "", head, "|---" * len(table.headings) + "|", *rows])
