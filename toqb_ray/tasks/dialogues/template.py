"""Prompt templates. They come from domain files, which are data, so they run in a sandbox."""

from collections.abc import Callable
from functools import cache

from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

# From section 2.3 of Keun Soo Yim, "The Task-oriented Queries Benchmark (ToQB)", 2024.
PAPER_TEMPLATE = """\
In the following [DIALOGUE], the USER has a conversation with SYSTEM. Pretend you're the USER. \
Summarize and say the request of the USER in 1 paragraph.

[Dialogue]:
{{ dialogue }}"""


@cache
def compile_template(template: str) -> Callable[[str], str]:
    """A function from a dialogue's text to its prompt. Raises ValueError for a template that cannot be one."""
    try:
        compiled = ImmutableSandboxedEnvironment(undefined=StrictUndefined).from_string(template)
        compiled.globals = dict(compiled.globals)  # each rendering copies them, and a chain of maps is slow to copy
        uses_dialogue = compiled.render(dialogue="one") != compiled.render(dialogue="two")
    except Exception as error:  # a template's expressions can raise anything
        raise ValueError(f"{error}. The only variable is {{{{ dialogue }}}}.") from None
    if not uses_dialogue:
        raise ValueError("the dialogue is left out. Put {{ dialogue }} where it belongs.")
    return lambda dialogue: compiled.render(dialogue=dialogue)
