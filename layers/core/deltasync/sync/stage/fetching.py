"""Opening the fetcher of one batch."""

from deltasync.fetch.fetchers import FetcherRouter
from deltasync.fetch.port import FetchSettings
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch


def fetcher_for(run: LeasedRun, batch: Batch, deadline_s: float | None) -> FetcherRouter:
    """Open a fetcher that goes on from what earlier batches learned of each host."""
    settings = FetchSettings(
        policy=run.env.policy,
        secrets=run.env.secrets,
        clock=run.clock,
        requests_per_second=run.request.requests_per_second,
        deadline_s=deadline_s,
        hosts=batch.hosts or {},
        transport=run.env.transport,
    )
    return FetcherRouter(settings)
