"""`python -m tests.bench [NAME...]` prints the tables of docs/performance.md."""

import sys

from tests.bench import ceilings, cost, personal_data, retrieval, scale, scenarios, stages

BENCHMARKS = [
    scenarios.request_quota,
    scenarios.token_quota,
    cost.cost,
    scenarios.no_limit,
    scenarios.slow_fleet,
    scenarios.first_request,
    ceilings.limiter_alone,
    ceilings.driver_alone,
    stages.stages,
    stages.million_queries,
]
ON_REQUEST = [scale.million, scale.recovery, personal_data.personal_data]
ON_REQUEST += [retrieval.picking, retrieval.examples_for_generating, retrieval.examples_for_understanding]

by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS + ON_REQUEST}
if unknown := set(sys.argv[1:]) - by_name.keys():
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(by_name)}")
for name in sys.argv[1:] or [benchmark.__name__ for benchmark in BENCHMARKS]:
    by_name[name]()
