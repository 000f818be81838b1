"""Every command's options."""

from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from toqb_ray.version import __version__

_PATH = "a file, a folder, a glob or s3://…"
_ADDRESS = "a cluster to use, in place of a private Ray"
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}
_JSON: dict[str, Any] = {"action": "store_true", "help": "print one JSON object"}
_FORMATS = ["toqb-json", "toqb-csv", "jsonl", "inspect", "promptfoo", "lm-eval", "bfcl"]
_CASES = "how many queries the judge gets in one request (5)"
_TABLE = "a table's own names: speaker=Who text=Said user=Client drop.Status=spam"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="toqb", description="Turn task-oriented dialogues into verified one-shot queries.")
    parser.add_argument("--version", action="version", version=f"toqb {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    for add_commands in (_run_commands, _output_commands, _scoring_commands, _input_commands):
        add_commands(commands)
    return parser


def _run_commands(commands: Any) -> None:
    _run_options(_command(commands, "run", "runs.run:run", "Generate and verify queries. Running it again continues."))

    about = "Try a few items, and estimate the run's cost and time."
    _run_options(preview := _command(commands, "preview", "runs.preview:preview", about))
    preview.add_argument("--items", type=count, default=3, metavar="N", help="how many of each domain to try (3)")

    submit = _command(commands, "submit", "runs.submit:submit", "Send a run to a Ray cluster, and follow it.")
    _run_options(submit, address="the cluster's dashboard (RAY_API_SERVER_ADDRESS, or http://127.0.0.1:8265)")
    add = submit.add_argument_group("the job").add_argument
    add("--detach", action="store_true", help="print the job's name and return")
    add("--follow", metavar="JOB", help="watch a job that was detached; Ctrl-C leaves it running")
    add("--stop", metavar="JOB", help="stop a job, which saves its answers first")
    add("--no-install", action="store_true", help="the nodes already have the dependencies")

    status = _on_output(commands, "status", "runs.status:status", "Say how an output stands, during a run or after.")
    status.add_argument("--json", **_JSON)

    about = "Find the prompt or model that does best on a domain."
    _run_options(compare := _command(commands, "compare", "runs.compare:compare", about))
    add = compare.add_argument_group("what to vary (preprocessing for dialogues, the format for meanings)").add_argument
    add("--preprocess", metavar="OPTION", help="user_and_system, user or user_unlabelled", **_SEVERAL)
    add("--formats", metavar="FORMAT", help="for meanings: s2s, qa or chat", **_SEVERAL)
    add("--templates", metavar="FILE", help="prompt templates", **_SEVERAL)
    add("--shots", metavar="N", help="numbers of examples", **_SEVERAL)
    add("--methods", metavar="METHOD", help="ways to pick from --examples, as for --retrieval", **_SEVERAL)
    add("--models", metavar="NAME_OR_RUN.yaml", help="names on the run's endpoint, or files with their own", **_SEVERAL)
    compare.add_argument("--json", **_JSON)


def _output_commands(commands: Any) -> None:
    show = _on_output(commands, "show", "outputs.show:show", "Print an output's first queries and rejections.")
    show.add_argument("--limit", type=count, default=10, metavar="N", help="rows of each kind, for each domain (10)")

    about = "Describe the queries of an output or a file, by domain."
    add = _command(commands, "stats", "outputs.stats:stats", about).add_argument
    add("source", metavar="OUTPUT_OR_FILE", help="a file needs a `query` column, and may have `domain`")
    add("--json", **_JSON)

    _on_output(commands, "report", "outputs.report:report", "Write an output's report.html again.")

    about = "Accept, correct or reject rows in a browser, and measure the error rate."
    add = _on_output(commands, "review", "outputs.review:review", about).add_argument
    add("--sample", type=count, metavar="N", help="size of each domain's random sample, kept for later sittings (100)")
    add("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (any free one)")

    about = "Erase dialogues from an output, and keep them out."
    add = _on_output(commands, "forget", "outputs.forget:forget", about).add_argument
    add("--id", dest="ids", required=True, metavar="ID", help="a row's id, or a dialogue's", **_SEVERAL)

    about = "Write the queries as files, with a dataset card."
    add = _on_output(commands, "export", "outputs.export:export", about).add_argument
    add("--format", required=True, choices=_FORMATS, metavar="FORMAT", help=", ".join(_FORMATS))
    add("--to", required=True, metavar="FOLDER", help="or s3://…")
    add("--domain", dest="domains", metavar="NAME", help="only these domains", **_SEVERAL)
    add("--split", dest="splits", metavar="NAME", help="only these splits", **_SEVERAL)
    add("--percentiles", nargs=2, type=float, metavar="P", help="two of them: only lengths in words between these")
    add("--word", dest="words", metavar="WORD", help="only queries with one of these", **_SEVERAL)
    add("--variant", dest="variants", metavar="NAME", help="only these variants, of which `plain` is one", **_SEVERAL)
    add("--dev-share", type=float, metavar="X", help="split into dev and test by dialogue, with this share in dev")
    add("--seed", type=int, default=0, metavar="N", help="of that split (0)")
    add("--drop-near-duplicates", action="store_true", help="keep the first of those that differ only in padding")


def _scoring_commands(commands: Any) -> None:
    about = "Judge anyone's queries, and print a JSON line for each."
    verify = _command(commands, "verify", "scoring.verify:verify", about)
    verify.add_argument("--domain", required=True, metavar="NAME_OR_FILE", help="whose rules to apply")
    verify.add_argument("--input", metavar="PATH", help="the dialogues (the domain's fetched corpus)", **_SEVERAL)
    add = verify.add_mutually_exclusive_group(required=True).add_argument
    add("--queries", metavar="FILE", help="JSON Lines, JSON, CSV or Parquet with dialogue_id and query")
    add("--references", action="store_true", help="judge the input's own reference texts")
    verify.add_argument(
        "--output",
        metavar="PATH",
        help="a folder or s3://… that keeps the judge's rulings, or the run's that wrote the queries",
    )
    _personal_data_option(verify.add_argument)
    verify.add_argument("--cases-a-ruling", metavar="N", help=_CASES)
    _model_options(verify, "the judge", "with none, the rules alone decide")

    evaluate = _on_output(commands, "eval", "scoring.evaluate:evaluate", "Score an assistant on an output's queries.")
    add = evaluate.add_argument
    add("--domain", dest="domains", metavar="NAME", help="only these domains", **_SEVERAL)
    add("--split", dest="splits", metavar="NAME", help="only these splits", **_SEVERAL)
    add("--variant", dest="variants", metavar="NAME", help="only these variants, of which `plain` is one", **_SEVERAL)
    add("--limit", type=count, metavar="N", help="only the first N queries of each domain")
    add("--name", metavar="NAME", help="of this version of the assistant; only the same name reuses its answers")
    add("--json", action="store_true", help="print one JSON object, which can be a later --baseline")
    add("--junit", metavar="FILE", help="also write JUnit XML")
    _scoring_options(evaluate)
    _personal_data_option(add)
    _example_options(evaluate)
    _engine_options(evaluate)


def _input_commands(commands: Any) -> None:
    corpus = _command(commands, "corpus", "inputs.corpus:corpus", "Say what a corpus holds.")
    corpus.add_argument("path", nargs="+", metavar="PATH", help=_PATH)
    corpus.add_argument("--domain", metavar="NAME_OR_FILE", help="read tables with this domain's column names")
    corpus.add_argument("--table", metavar="KEY=NAME", help=_TABLE, **_SEVERAL)
    corpus.add_argument("--show", type=count, metavar="N", help="print the first N dialogues as they were understood")
    _personal_data_option(corpus.add_argument)
    corpus.add_argument("--json", **_JSON)

    fetch = _command(
        commands, "fetch", "inputs.fetch:fetch", "Download a public corpus, or the models that a run needs."
    )
    fetch.add_argument("corpus", nargs="*", metavar="CORPUS", help="or `models`; with none, list them")

    about = "List, draft and check domains."
    domain = commands.add_parser("domain", help=about, description=about)
    actions = domain.add_subparsers(title="actions", metavar="ACTION", required=True)
    _command(actions, "list", "inputs.domain:list_domains", "List the built-in domains.")
    new = _command(actions, "new", "inputs.domain:new", "Draft ./NAME.yaml from a corpus.")
    add = new.add_argument
    add("name", metavar="NAME", help="letters, digits, _ and -")
    add("--input", required=True, metavar="PATH", help=f"the dialogues: {_PATH}", **_SEVERAL)
    add("--service", metavar="S", help="which of the corpus's services (those named like the domain)", **_SEVERAL)
    add("--table", metavar="KEY=NAME", help=_TABLE, **_SEVERAL)
    add("--tools", metavar="FILE", help="OpenAI, Anthropic or MCP definitions (those in the logs)")
    _personal_data_option(add)
    _endpoint_options(new, "a model, to draft tools where there are none", "it reads a sample of the dialogues")
    add = _command(
        actions, "check", "inputs.domain:check", "Check a domain, and try its rules with no model."
    ).add_argument
    add("domain", nargs="+", metavar="NAME_OR_FILE", help="names, files, folders or globs")
    add("--input", metavar="PATH", help="the dialogues (the domain's fetched corpus)", **_SEVERAL)
    _personal_data_option(add)


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _command(commands: Any, name: str, handler: str, summary: str) -> ArgumentParser:
    """`handler` is MODULE:FUNCTION under toqb_ray.cli. It is imported only when its command is run."""
    parser: ArgumentParser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(handler=handler, parser=parser)
    return parser


def _on_output(commands: Any, name: str, handler: str, summary: str) -> ArgumentParser:
    parser = _command(commands, name, handler, summary)
    parser.add_argument("output", metavar="OUTPUT", help="the --output of a run")
    return parser


def _run_options(parser: ArgumentParser, address: str = _ADDRESS) -> None:
    """Values stay text here. The settings check them, so that a flag and a run file get the same message."""
    parser.add_argument("run_file", nargs="?", metavar="RUN.yaml", help="settings, which flags override")

    add = parser.add_argument_group("what to do").add_argument
    add(
        "--domain",
        dest="domains",
        metavar="NAME_OR_FILE",
        help="built-in names, or YAML files, folders or globs",
        **_SEVERAL,
    )
    add("--input", metavar="PATH", help=f"the dialogues: {_PATH} (each domain's fetched corpus)", **_SEVERAL)
    add("--output", metavar="PATH", help="a folder or s3://…")
    add("--limit", metavar="N", help="take only the first N items of each domain")
    add("--sample", metavar="N", help="draw N items of each domain from the whole input, evenly over intents")
    add("--seed", metavar="N", help="of that draw (0)")
    add("--target", metavar="N", help="go on until each domain has exactly N queries")
    add(
        "--variants",
        metavar="NAME",
        help="more wordings: terse, spoken, verbose, a language or a domain's style",
        **_SEVERAL,
    )
    add("--candidates", metavar="N|auto", help="a round, up to 8 (auto: few, and more where they fail)")
    add("--retries", metavar="N", help="more rounds for an item with no passing candidate (10)")
    add("--judge", metavar="MODEL|none", help="rules on each query (the run's own model; the embedded one has none)")
    add("--cases-a-ruling", metavar="N", help=_CASES)
    add("--retry-failed", action="store_const", const=True, help="also ask again for items refused or set aside")
    add("--same-id", metavar="replace|add", help="where a file's known ids now have other text (replace, if few do)")

    _personal_data_option(add)

    _example_options(parser)
    _engine_options(parser, address)


def _scoring_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "whose answers (with none of the first three, a model is asked for slots)"
    ).add_argument
    add("--predictions", metavar="FILE", help="rows with id or dialogue_id, and tool_calls or slots")
    add("--assistant", metavar="MODULE:FUNCTION|URL", help="it gets each query, and gives its tool calls")
    add("--system-prompt", metavar="FILE", help="for --model, which is offered the domain's tools")
    add("--assistant-request", metavar="JSON_OR_FILE", help="a URL's request, with {{query}}, {{today}} or {{tools}}")
    add("--assistant-calls", metavar="PATH", help="where its reply has the calls, such as data.0.calls")
    add("--answer", choices=["json", "tool"], metavar="FORM", help="of slots: json, or a tool call (json)")
    add("--dialogues", action="store_true", help="also score state tracking over the source dialogues, turn by turn")
    add("--settings", dest="run_file", metavar="RUN.yaml", help="a run file, for the model's price and retrieval")

    add = parser.add_argument_group("the gate, which exits with 1").add_argument
    add("--fail-under", metavar="X", help="the least call accuracy of each domain, from 0 to 1")
    add("--baseline", metavar="FILE", help="an earlier scoring, or its name: no domain may do worse")
    add("--significance", metavar="P", help="a fall from the baseline fails only with a p up to this (any fall)")


def _personal_data_option(add: Callable[..., Any]) -> None:
    about = "names, emails and the like in the dialogues get stand-ins, or stay (replace)"
    add("--personal-data", choices=["replace", "keep"], metavar="replace|keep", help=about)


def _example_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("examples").add_argument
    add("--examples", metavar="PATH", help="pick each item's from these files, corpora or outputs", **_SEVERAL)
    add(
        "--retrieval",
        type=lambda method: {"method": method},
        metavar="METHOD",
        help="weighted, plain, utterance_wise, random or none (weighted)",
    )


def _engine_options(parser: ArgumentParser, address: str = _ADDRESS) -> None:
    add = _model_options(parser, "the model", "with none, the small embedded model runs")
    add("--temperature", metavar="X", help="(the domain's, or the endpoint's own)")
    add("--max-output-tokens", metavar="N", help="a fixed cap on each candidate (fitted to the item)")

    add = parser.add_argument_group("Ray").add_argument
    add("--workers", metavar="N", help="worker actors (one a CPU; a small run needs no Ray)")
    add("--address", metavar="RAY_ADDRESS", help=address)


def _endpoint_options(parser: ArgumentParser, title: str, with_none: str) -> Callable[..., Any]:
    add = parser.add_argument_group(title).add_argument
    add("--model", metavar="NAME", help=with_none)
    add("--base-url", metavar="URL", help="any OpenAI-compatible endpoint (OPENAI_BASE_URL, or OpenAI)")
    add("--api-key-env", metavar="VAR", help="the variable that holds the endpoint's key")
    add(
        "--price",
        nargs=2,
        metavar="X",
        help="two of them: dollars a million tokens in, and out (a known model's listed price)",
    )
    add("--timeout", metavar="SECONDS", help="for one request (120, or 900 in the flex tier)")
    return add


def _model_options(parser: ArgumentParser, title: str, with_none: str) -> Callable[..., Any]:
    """Returns what adds more options under the title."""
    add_to_model = _endpoint_options(parser, title, with_none)
    add = parser.add_argument_group("batches, at half the price").add_argument
    add("--batch", action="store_const", const=True, help="through the Batch API of OpenAI, Azure or Groq")
    add("--live-remainder", metavar="N", help="once so few requests are left, send them live (0)")
    add("--batch-files", metavar="FOLDER", help="with no endpoint: write requests there, and take in their results")
    add = parser.add_argument_group("limits, for all workers together").add_argument
    add("--rpm", metavar="N", help="requests a minute (learned from the endpoint)")
    add("--tpm", metavar="N", help="tokens a minute (learned from the endpoint)")
    add("--concurrency", metavar="N", help="requests in flight (found from latency)")
    add("--budget-usd", metavar="X", help="a cap over all runs on the output")
    add("--budget-tokens", metavar="N", help="the same, in tokens")
    add("--patience", metavar="SECONDS", help="stop after this long with no answer (180, or 60 more than the timeout)")
    return add_to_model
