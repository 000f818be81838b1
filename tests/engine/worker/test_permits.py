import asyncio

from toqb_ray.engine.limiter import Limiter
from toqb_ray.engine.worker import permits
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.pacing.quota import EndpointState, PermitRequest
from toqb_ray.llm.spend import UNLIMITED, Amount


def test_with_nothing_in_flight_the_next_claim_does_not_wait_for_its_usual_turn(monkeypatch):
    monkeypatch.setattr(permits, "_SPACING", 3600)
    states = [EndpointState(Endpoint(model="one at a time", concurrency=1))]

    async def send_three():
        limiter = Limiter(states, UNLIMITED)
        limiter.poll(1, {}, UNLIMITED)

        async def lease(claim):
            return limiter.lease(claim)

        async def send():
            own.release(await own.acquire(PermitRequest((0,), 1, 1, 1, 1), False), None, Amount())

        own = permits.Permits("worker", states, lease, lambda: False)
        sending = asyncio.gather(send(), send(), send())
        claiming = asyncio.create_task(own.keep_claiming())
        sent = await asyncio.wait_for(sending, 20)
        claiming.cancel()
        return sent

    assert len(asyncio.run(send_three())) == 3
