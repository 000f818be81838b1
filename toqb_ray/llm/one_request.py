"""A single request outside a run, with no limiter and no journal."""

import asyncio

from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.models import connect
from toqb_ray.llm.request import Reply, Request

_WAITS = (1.0, 4.0, 15.0, 30.0)


async def ask_once(endpoint: Endpoint, request: Request, timeout: float) -> Reply:
    model, dialect, waits = connect(endpoint, timeout), Dialect(), list(_WAITS)
    try:
        while True:
            try:
                return await model.complete(request, dialect)
            except Failure as failure:
                if plainer := dialect.without(failure, request):
                    dialect = plainer
                elif failure.is_temporary and failure.status and waits:
                    await asyncio.sleep(max(waits.pop(0), min(failure.retry_after or 0, _WAITS[-1])))
                elif failure.is_fatal:
                    raise UsageError(endpoint.explain(failure)) from None
                else:
                    raise UsageError(
                        f"{endpoint.label} gave no answer ({failure}). Check --base-url and --timeout."
                    ) from None
    finally:
        await model.close()
