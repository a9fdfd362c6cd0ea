"""Narrowing a batch whose worker died on every try down to the URL that kills it.

Its tasks are handed back in numbered groups, and each group is a batch of its own. One that dies is split again.
"""

from collections import defaultdict

from deltasync.errors import SourceError
from deltasync.identity.urls import site_of
from deltasync.sync.env import Sizes
from deltasync.sync.messages import Batch, BatchResult, Plan, Task

GROUPS = 4  # so a batch of 2,500 pages takes 6 splits, and 24 more batches
# Every lost batch has used up its retries, and those fill the history of a Step Functions execution.
MAX_SPLITS = 32


def result_of_lost(batch: Batch, plan: Plan, sizes: Sizes) -> BatchResult:
    """Return what stands for a lost batch's result: its tasks to be tried in groups, or else their failures."""
    if not can_narrow(batch, plan, sizes):
        message = "the worker that had this URL failed on every try: see its logs"
        error = SourceError("worker_failed", message, transient=True)
        return BatchResult([task.failed(error, blind=True) for task in batch.tasks])
    first_group = plan.splits * GROUPS + 1
    plan.splits += 1
    count = len(batch.tasks)
    grouped = [
        task._replace(group=first_group + position * GROUPS // count)
        for position, task in enumerate(batch.tasks)
    ]
    return BatchResult(handed_back=grouped)


def can_narrow(batch: Batch, plan: Plan, sizes: Sizes) -> bool:
    """Tell whether a lost batch can be split, and the run has steps left for the parts."""
    steps_left = min(sizes.max_waves - plan.waves, sizes.max_batches - plan.batches_run)
    waiting_groups = {task.group for task in plan.pending}
    has_steps = steps_left >= GROUPS + len(waiting_groups)
    return len(batch.tasks) > 1 and plan.splits < MAX_SPLITS and has_steps


def take_groups(plan: Plan, max_groups: int) -> list[list[Task]]:
    """Take from the pending tasks the groups that can run at once, which are those that share no host."""
    waiting = defaultdict(list)
    for task in plan.pending:
        if task.group:
            waiting[task.group].append(task)
    taken: dict[int, list[Task]] = {}
    busy_hosts: set[str] = set()
    for number, tasks in waiting.items():
        hosts = {site_of(task.url) for task in tasks}
        if len(taken) < max_groups and busy_hosts.isdisjoint(hosts):
            taken[number] = tasks
            busy_hosts |= hosts
    if taken:
        plan.pending = [task for task in plan.pending if task.group not in taken]
    return list(taken.values())
