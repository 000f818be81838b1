"""A finished output for the commands that read one, made by a real run."""

from tests.support.endpoint import Endpoint
from tests.support.in_process import ride_settings
from tests.support.product import Notes
from tests.support.rides import Ride
from toqb_ray.engine.run import run

RIDES = 40
HOPELESS = [Ride.numbered(number) for number in (3, 4, 5)]
HOSTILE = '=1+1 <img src=x onerror="document.title=1"></script><script>document.title=1</script>'


def answer_badly(body):
    ride = Ride.in_prompt(body["messages"][-1]["content"])
    if ride == HOPELESS[0]:
        return HOSTILE
    return f"I need a taxi from {ride.origin} to {ride.destination}." if ride in HOPELESS else None


def run_rides(folder, **settings):
    with Endpoint(write=answer_badly, wrong=0.2) as endpoint:
        settings = {"price": {"input": 1, "output": 4}} | settings
        assert run(ride_settings(folder, endpoint, RIDES, **settings), Notes()).complete
        return endpoint.generations
