"""The limiter's logic against simulated providers, in simulated time."""

import heapq
import random
from dataclasses import dataclass, field

import pytest

from tests.support.limits import Bucket, Counted
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.pacing.pacer import RequestOutcome
from toqb_ray.llm.pacing.quota import Claim, EndpointState, PermitRequest, Quota
from toqb_ray.llm.prices import Price
from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import UNLIMITED, Amount

WANT = PermitRequest((0,), prompt_tokens=100, most_prompt_tokens=400, n=1, cap=100)
STEP = 0.03


@dataclass
class Provider:
    rpm: object = None
    """A number, or a function of time."""
    tpm: float | None = None
    bucket: type = Bucket
    tells: bool = False
    latency: float = 0.5
    slots: int | None = None
    noise: float = 0.0
    refusal: str = "throttled"
    broken: object = None
    served: list = field(default_factory=list)
    refused: int = 0
    latencies: list = field(default_factory=list)

    def __post_init__(self):
        self.requests, self.tokens = self.bucket(None), self.bucket(self.tpm)
        self.free = [0.0] * (self.slots or 0)

    def take(self, at, rng):
        self.requests.a_minute = self.rpm(at) if callable(self.rpm) else self.rpm
        if self.broken and (kind := self.broken(at)):
            self.refused += 1
            return kind, 0.01
        if self.requests.wait_for(1, at) or self.tokens.wait_for(200, at) or rng.random() < self.noise:
            self.refused += 1
            return self.refusal, 0.01
        self.requests.take(1)
        self.tokens.take(200)
        self.served.append(at)
        latency = self.latency * rng.lognormvariate(0, 0.4)
        if self.slots:
            done = max(at, self.free[0]) + latency
            heapq.heapreplace(self.free, done)
            latency = done - at
        self.latencies.append(latency)
        return "answered", latency

    def rate(self, start, end):
        return sum(start <= at < end for at in self.served) / (end - start) * 60


def drive(providers, seconds, seed=0, most=512, **given):
    """One ever-hungry worker. Returns the most that it had in flight."""
    rng, quota = random.Random(seed), Quota([EndpointState(Endpoint(**given)) for _ in providers], UNLIMITED)
    wanted = PermitRequest(tuple(range(len(providers))), 100, 400, 1, 100)
    flying, held, busiest, now, appetite = [], [0] * len(providers), 0, 1000.0, 8
    while now < 1000 + seconds:
        outcomes = []
        while flying and flying[0][0] <= now:
            done, sent_at, endpoint_id, kind = heapq.heappop(flying)
            held[endpoint_id] -= 1
            limits = Limits(providers[endpoint_id].requests.a_minute) if providers[endpoint_id].tells else None
            outcomes.append(RequestOutcome(endpoint_id, kind, done - sent_at, now - sent_at, limits=limits))
        permits = quota.lease(Claim("one", [wanted] * appetite, held, outcomes=outcomes), now).permits
        appetite = min(most, 2 * len(permits) + 8)
        for permit in permits:
            at = now + permit.delay + 0.0001
            kind, latency = providers[permit.endpoint_id].take(at - 1000, rng)
            heapq.heappush(flying, (at + latency, at, permit.endpoint_id, kind))
            held[permit.endpoint_id] += 1
        busiest, now = max(busiest, sum(held)), now + STEP
    return busiest


@pytest.mark.parametrize("bucket", [Bucket, Counted])
@pytest.mark.parametrize("limit", [{"rpm": 3000}, {"tpm": 600_000}])
def test_a_given_limit_is_used_fully_and_never_exceeded(bucket, limit):
    provider = Provider(bucket=bucket, **limit)
    drive([provider], 60, **limit)
    assert provider.refused == 0
    assert provider.rate(0, 60) > 0.975 * 3000


def test_a_given_limit_holds_when_the_endpoint_would_allow_more():
    provider = Provider(rpm=6000, tells=True)
    drive([provider], 20, rpm=600)
    assert 585 < provider.rate(0, 20) <= 600


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("bucket", [Bucket, Counted])
@pytest.mark.parametrize(("rpm", "latency"), [(3000, 0.5), (600, 0.1), (12_000, 2.0)])
def test_an_unstated_limit_is_found_from_refusals(bucket, rpm, latency, seed):
    provider = Provider(rpm=rpm, bucket=bucket, latency=latency)
    drive([provider], 90, seed)
    assert provider.rate(10, 90) > 0.87 * rpm
    assert provider.refused < 20 + 0.04 * len(provider.served)


def test_a_very_low_unstated_limit_is_found_too():
    provider = Provider(rpm=15)
    drive([provider], 900)
    assert provider.rate(120, 900) > 0.6 * 15
    assert provider.refused < 0.3 * len(provider.served)


@pytest.mark.parametrize("tells", [True, False])
def test_a_limit_that_changes_is_followed_down_and_up(tells):
    provider = Provider(rpm=lambda at: 3000 if at < 30 else 900 if at < 70 else 6000, tells=tells)
    drive([provider], 130)
    assert provider.rate(40, 70) > 0.85 * 900
    assert provider.rate(100, 130) > 0.85 * 6000
    assert provider.refused < 0.04 * len(provider.served)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("refusal", "share"), [("overloaded", 0.03), ("overloaded", 0.1), ("throttled", 0.05), ("throttled", 0.1)]
)
def test_refusals_that_slowing_down_does_not_cure_do_not_choke_the_run(refusal, share, seed):
    provider = Provider(noise=share, refusal=refusal)
    drive([provider], 60, seed, rpm=6000)
    assert provider.rate(20, 60) > 0.6 * 6000


@pytest.mark.parametrize("kind", ["throttled", "overloaded", "transient"])
def test_an_outage_is_not_hammered_and_the_rate_comes_back(kind):
    provider = Provider(rpm=3000, broken=lambda at: kind if 10 < at < 40 else None)
    drive([provider], 90, rpm=3000)
    assert provider.refused < 120
    assert provider.rate(70, 90) > 0.9 * 3000


def test_a_large_fleet_gets_thousands_in_flight():
    assert drive([Provider(latency=5)], 30) >= 2000


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("slots", "latency"), [(1, 4.0), (4, 1.0), (64, 1.0)])
def test_a_small_server_is_kept_busy_but_not_drowned(slots, latency, seed):
    provider = Provider(slots=slots, latency=latency)
    busiest = drive([provider], 200, seed)
    done = sum(at + waited < 200 for at, waited in zip(provider.served, provider.latencies, strict=True))
    assert done > 0.85 * 200 * slots / (latency * 1.083)
    assert busiest <= max(32, 10 * slots)
    assert max(provider.latencies) < 120


def test_work_flows_to_the_endpoints_that_are_up():
    up, down = Provider(), Provider(broken=lambda at: "transient" if at < 30 else None)
    drive([up, down], 60, rpm=1200)
    assert up.rate(0, 60) > 0.95 * 1200
    assert down.refused < 50
    assert down.rate(35, 60) > 0.95 * 1200


def test_a_closed_endpoint_stops_the_run_only_when_it_is_the_last():
    quota, wanted = Quota([EndpointState(Endpoint())] * 2, UNLIMITED), PermitRequest((0, 1), 1, 1, 1, 1)
    lease = quota.lease(Claim("one", [wanted], [0, 0], closed={0: "no credit"}), 0)
    assert ([permit.endpoint_id for permit in lease.permits], lease.stop) == ([1], "")
    assert quota.lease(Claim("two", [wanted], [0, 0], closed={1: "no credit"}), 0).stop == "no credit"


@pytest.mark.parametrize("seed", range(20))
def test_a_budget_is_never_exceeded_whatever_workers_do_and_whenever_they_die(seed):
    rng, price, budget = random.Random(seed), Price(input=1, output=4), Amount(1e9, 0.05)
    quota = Quota([EndpointState(Endpoint(price=price))], budget)
    workers = {str(number): ([], Amount()) for number in range(4)}
    billed, stop, now = 0.0, "", 0.0
    while not stop:
        now += 0.01
        name = rng.choice(list(workers))
        permits, spent = workers.pop(name)
        if rng.random() < 0.02:
            billed += sum(permit.reserved.usd for permit in permits)
            quota.retire({name: Amount()})
            workers[str(now)] = ([], Amount())
            continue
        for _ in range(rng.randint(0, len(permits))):
            cost = permits.pop().reserved.usd * rng.random()
            billed, spent = billed + cost, spent + Amount(0, cost)
        reserved = sum((permit.reserved for permit in permits), Amount())
        lease = quota.lease(Claim(name, [WANT] * 5, [len(permits)], spent, reserved), now)
        workers[name], stop = (permits + lease.permits, spent), lease.stop
    assert "budget" in stop
    assert 0.6 * budget.usd < billed <= budget.usd
