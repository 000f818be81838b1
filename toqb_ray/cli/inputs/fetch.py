"""`toqb fetch`."""

from argparse import Namespace
from importlib.util import find_spec

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from toqb_ray.cli.main import INTERRUPTED
from toqb_ray.cli.terminal import messages, results, say, show, table
from toqb_ray.corpora.public import fetch as public
from toqb_ray.llm.endpoint import EMBEDDED_MODEL

_MODELS = "models"


def fetch(options: Namespace) -> int:
    if not options.corpus:
        rows = [
            (name, corpus.title, corpus.licence, "yes" if public.is_fetched(name) else "no", len(corpus.files))
            for name, corpus in public.CORPORA.items()
        ]
        results.print(table(["Name", "Corpus", "Licence", "Fetched", "Files"], rows, text_columns=4))
        say(f"`toqb fetch {_MODELS}` gets the models that a run would download.")
    corpora = {name: public.corpus_named(name) for name in options.corpus if name != _MODELS}
    if _MODELS in options.corpus:
        _fetch_models()
    for name, corpus in corpora.items():
        say(f"{corpus.title} ({corpus.credit}). Licence: {corpus.licence}.", "bold")
        say(corpus.url)
        try:
            show(_with_progress(name, len(corpus.files)))
        except KeyboardInterrupt:
            say(f"Interrupted. To continue: toqb fetch {' '.join(options.corpus)}")
            return INTERRUPTED
    return 0


def _fetch_models() -> None:
    from toqb_ray.llm.embedded import weights
    from toqb_ray.privacy.detection import name_model
    from toqb_ray.retrieval import embeddings

    models = [
        (f"{name_model.MODEL} (MIT), which finds people's names", name_model.ensure_model),
        (f"{EMBEDDED_MODEL} (Apache-2.0), the embedded model", weights.ensure_model),
    ]
    if find_spec("onnxruntime"):
        models.append((f"{embeddings.MODEL} (Apache-2.0), for `scorer: embeddings`", embeddings.ensure_model))
    for title, ensure_model in models:
        say(title, "bold")
        show(str(ensure_model()))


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
