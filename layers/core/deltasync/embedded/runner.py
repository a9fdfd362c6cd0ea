"""The state machine, within one process."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from deltasync.embedded.orphaned_runs import close_orphaned_runs
from deltasync.errors import DeltaSyncError, Fenced, StoreUnavailable
from deltasync.fetch.render.browser import Browser
from deltasync.fetch.sessions import Sessions
from deltasync.identity.runs import new_run_id
from deltasync.log.head import read_head
from deltasync.log.runs import load_run, status
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.ops.collect import collect_replaced_state
from deltasync.retry import Backoff, retry
from deltasync.storage.temporary import Buffered
from deltasync.sync import steps
from deltasync.sync.dead_letters.crashes import crash_of
from deltasync.sync.env import Cancellation, Env, Progress
from deltasync.sync.staged_objects import StagedObjects

T = TypeVar("T")
STEP_BACKOFF = Backoff(base_s=0.2, cap_s=2, tries=3)
POLL_S = 0.25


@dataclass
class Supervisor:
    """Lets another thread hear when a run is accepted, and stop the run as Ctrl-C would."""

    on_accepted: Callable[[Result], None] | None = None
    cancellation: Cancellation = field(default_factory=Cancellation)
    stopped: bool = False

    def stop(self) -> None:
        self.stopped = True
        self.cancellation.cancel()


def run_to_end(env: Env, request: Request, supervisor: Supervisor | None = None) -> Result:
    """Run every step of a request, and return the result.

    An uncaught error, Ctrl-C included, ends the run with a dead letter and is then raised again.
    """
    run_id = new_run_id(request.stream, env.store.clock)
    with suppress(StoreUnavailable):
        read_head(env.store, request.stream)  # a newer format is refused before anything is written
    close_orphaned_runs(env, request.stream)
    try:
        with env.presence.attend(run_id), Browser() as browser:
            return _Runner(replace(env, browser=browser), run_id, supervisor or Supervisor()).run(
                request
            )
    finally:
        close_orphaned_runs(env, request.stream, own=run_id)


class _Runner:
    def __init__(self, env: Env, run_id: str, supervisor: Supervisor) -> None:
        self._run_id = run_id
        self._supervisor = supervisor
        self._step = "submit"
        self._buffer = Buffered(env.store.objects)
        self._progress = Progress(0, 0)
        self._on_progress = env.on_progress
        self._env = replace(
            env,
            scratch=self._buffer,
            on_progress=self._set_progress,
            on_page=self._page_done,
            cancellation=supervisor.cancellation,
            sessions=Sessions(),
        )

    def run(self, request: Request) -> Result:
        accepted = self._call(steps.submit, request, self._run_id)
        if self._supervisor.on_accepted:
            self._supervisor.on_accepted(accepted)
            if accepted.run_id != self._run_id:
                return accepted
        while accepted.outcome == "running" and accepted.run_id != self._run_id:
            # Another process is running under the same idempotency key.
            self._env.store.clock.sleep(POLL_S)
            accepted = self._call(steps.submit, request, self._run_id)
        if accepted.outcome != "running":
            return accepted
        try:
            result = self._run_steps()
        except Fenced as error:
            return self._call(steps.abort, self._run_id, crash_of(error, self._step))
        except BaseException as error:
            self._abort_after(error)
            raise
        with suppress(StoreUnavailable):
            self._buffer.clear()
        return result

    def _run_steps(self) -> Result:
        if not self._call(steps.begin, self._run_id):
            return status(self._env.store, self._run_id)
        wave = self._call(steps.plan, self._run_id)
        while wave.batches:
            wave = self._call(steps.plan, self._run_id, wave.plan, self._stage(wave))
        result = self._call(steps.commit, self._run_id, wave.plan)
        if result.outcome != "committed":
            self._collect_replaced_state()
        return result

    def _collect_replaced_state(self) -> None:
        """Leave no garbage after a run that changed no row, since nobody may ever run `gc`.

        Such a run can still replace the state, as when a server gives each response a new ETag.
        """
        with suppress(DeltaSyncError):
            run = load_run(self._env.store, self._run_id)
            if run.base_state:
                collect_replaced_state(self._env.store, run.stream, run.base_state)

    def _stage(self, wave: steps.Wave) -> list[str]:
        stage = partial(self._call, steps.stage, self._run_id)
        if len(wave.batches) == 1 or not self._env.sizes.threads:
            return [stage(batch) for batch in wave.batches]
        with ThreadPoolExecutor(len(wave.batches)) as pool:
            try:
                return list(pool.map(stage, wave.batches))
            except BaseException:
                self._env.cancellation.cancel()
                raise

    def _call(self, step: Callable[..., T], *arguments: Any) -> T:
        """Run one step, and retry it while the store is unavailable."""
        if self._supervisor.stopped and step is not steps.abort:
            raise KeyboardInterrupt
        self._step = step.__name__
        return retry(partial(step, self._env, *arguments), STEP_BACKOFF, self._env.store.clock)

    def _abort_after(self, error: BaseException) -> None:
        """End the run, and keep its staged work for `resume`, except the request, which may hold a credential."""
        with suppress(DeltaSyncError):
            steps.abort(self._env, self._run_id, crash_of(error, self._step))
            run = load_run(self._env.store, self._run_id)
            if run.progress:
                self._buffer.flush(
                    except_key=StagedObjects(self._env, run.stream, run.run_id).key(run.request)
                )

    def _set_progress(self, progress: Progress) -> None:
        self._progress = progress
        self._on_progress(progress)

    def _page_done(self) -> None:
        self._set_progress(self._progress._replace(done=self._progress.done + 1))
