import re

from tests.support.endpoint import error
from tests.support.rides import Ride
from toqb_ray.cli.main import main


def test_items_that_wait_are_not_shown_as_failed_and_keep_the_output_unfinished(go, endpoint, capsys):
    def status(summary):
        main(["status", summary.output])
        return capsys.readouterr().out

    def refuse(_, body):
        ride = Ride.in_prompt(body["messages"][-1]["content"])
        if ride == Ride.numbered(0):
            return error(400, "Too long", code="context_length_exceeded")
        return error(402) if is_dry and ride in map(Ride.numbered, range(3, 10)) else None

    endpoint.intercept, is_dry = refuse, True
    go(3)
    go(10)
    shown = status(summary := go(10, limit=3))
    assert shown.startswith("unfinished")
    assert re.search(r"failed: 1;\s+waiting: 7|failed +waiting(.|\n)*taxi_single +10 +2 +0 +0 +1 +7 ", shown)
    main(["show", summary.output])
    assert "2 queries from 10 items, 1 failed, 7 waiting" in capsys.readouterr().out
    is_dry = False
    shown = status(go(10))
    assert (shown.startswith("finished"), "waiting" in shown) == (True, False)
