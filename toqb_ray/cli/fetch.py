"""`toqb fetch`."""

from argparse import Namespace

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from toqb_ray.cli.main import INTERRUPTED
from toqb_ray.cli.terminal import messages, results, say, show, table
from toqb_ray.corpora import fetch as public


def fetch(options: Namespace) -> int:
    if not options.corpus:
        rows = [
            (name, corpus.title, corpus.licence, "yes" if public.is_fetched(name) else "no", len(corpus.files))
            for name, corpus in public.CORPORA.items()
        ]
        results.print(table(["Name", "Corpus", "Licence", "Fetched", "Files"], rows, text_columns=4))
    for name, corpus in {name: public.corpus_named(name) for name in options.corpus}.items():
        say(f"{corpus.title} ({corpus.credit}). Licence: {corpus.licence}.", "bold")
        say(corpus.url)
        try:
            show(_with_progress(name, len(corpus.files)))
        except KeyboardInterrupt:
            say(f"Interrupted. To continue: toqb fetch {' '.join(options.corpus)}")
            return INTERRUPTED
    return 0


def _with_progress(name: str, files: int) -> str:
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("files, {task.description}"), TimeElapsedColumn()
    logged = 0
    with Progress(*columns, console=messages, disable=not messages.is_terminal) as bar:
        task = bar.add_task("", total=files)

        def advance(done: int, received: int) -> None:
            nonlocal logged
            amount = f"{received / 1e6:,.1f} MB received"
            bar.update(task, completed=done, description=amount)
            if bar.disable and 10 * done // files > logged:
                logged = 10 * done // files
                say(f"{done}/{files} files, {amount}")

        return public.fetch(name, advance)
