from io import StringIO

import pytest
from rich.console import Console

from toqb_ray import __version__
from toqb_ray.cli.display import bars, outcome_table
from toqb_ray.cli.main import main
from toqb_ray.cli.terminal import results, table
from toqb_ray.engine.progress import Progress
from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import Spend, dollars, spend_line
from toqb_ray.store.manifest import Counts, DomainSummary, Manifest

COUNTS = Counts(1_234_567, 12, 345, 6789)


def words_at(width, renderable):
    console = Console(file=StringIO(), width=width, soft_wrap=results.soft_wrap)
    console.print(renderable)
    return {word.rstrip(";,") for word in console.file.getvalue().split()}


@pytest.mark.parametrize("name", ["taxi", "long_" * 12])
def test_no_number_is_cut_at_any_width(name):
    summary = outcome_table(Manifest(domains={name: DomainSummary(COUNTS, reasons={"not reached": 4321})}), [name])
    scores = table(["", "success (95% interval)", "cost"], [(f"予約 {name}", "91.7% (64.6% to 98.5%)", "$1,234.50")])
    progress = Progress({name: 2_000_000}, {name: COUNTS}, 1, Spend(), Limits(), 1, 0, 0, 0)
    for width in range(1, 150):
        assert words_at(width, summary) >= {name, "1,241,713", "1,234,567", "12", "345", "6,789", "4,321"}, width
        assert words_at(width, scores) >= {name, "91.7%", "(64.6%", "98.5%)", "$1,234.50"}, width
        if width >= 20:  # a live display cannot let a line run over
            assert words_at(width, bars(progress, width)) >= {"1,241,713/2,000,000", "1,234,567"}, width


def test_a_cost_never_reads_as_less_than_it_is():
    assert [dollars(usd) for usd in (0, 0.0000312, 0.25, 1234.5)] == ["$0.00", "$0.0000312", "$0.2500", "$1,234.50"]
    partly = Spend(1, 1, 90, 10, 2.0) + Spend(1, 1, 900, 100, 0, 1000)
    assert spend_line(partly) == "2 requests, 1,100 tokens, at least $2.00 (1,000 of the tokens had no price)"


def test_the_command_says_its_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"toqb {__version__}\n"
