"""The steps, in the order of a run. Each can run twice, also at the same time, and passes on only pointers."""

from deltasync.sync.abort import abort, report_crash
from deltasync.sync.begin import begin
from deltasync.sync.commit import commit
from deltasync.sync.messages import Wave
from deltasync.sync.plan.waves import plan
from deltasync.sync.stage.batch import stage
from deltasync.sync.submit import submit

__all__ = ["Wave", "abort", "begin", "commit", "plan", "report_crash", "stage", "submit"]
