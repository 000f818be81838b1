"""`python -m tests.bench [NAME...]` prints the tables of docs/performance.md."""

import sys

from tests.bench import scenarios, stages

BENCHMARKS = [
    scenarios.request_quota,
    scenarios.token_quota,
    scenarios.no_limit,
    scenarios.slow_fleet,
    scenarios.first_request,
    stages.stages,
]

by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
if unknown := set(sys.argv[1:]) - by_name.keys():
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(by_name)}")
for name in sys.argv[1:] or by_name:
    by_name[name]()
