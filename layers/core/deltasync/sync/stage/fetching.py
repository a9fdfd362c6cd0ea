"""Opening the fetcher of one batch."""

from deltasync.fetch.fetcher import HttpFetcher
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch


def fetcher_for(job: LeasedRun, batch: Batch, deadline: float | None) -> HttpFetcher:
    return HttpFetcher(
        policy=job.env.policy,
        secrets=job.env.secrets,
        clock=job.clock,
        requests_per_second=job.request.requests_per_second,
        deadline=deadline,
        hosts=batch.hosts,
        transport=job.env.transport,
    )
