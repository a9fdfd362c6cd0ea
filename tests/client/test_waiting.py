import pytest

from deltasync import Result, StoreUnavailable
from deltasync.client.polling import wait_for_run
from deltasync.clock import Clock

RUNNING = Result(runId="run-7", stream="default", outcome="running", cursor=0)
DONE = RUNNING.model_copy(update={"outcome": "committed"})
DOWN = StoreUnavailable("down")


class Instant(Clock):
    waited_s = 0

    def monotonic(self):
        return self.waited_s

    def sleep(self, seconds):
        self.waited_s += seconds


@pytest.fixture
def wait():
    """Waits on a run whose polls give these answers, and returns the result and the time spent."""

    def call(*answers, wait_s=3600):
        def status(run_id):
            if isinstance(answer := next(script), BaseException):
                raise answer
            return answer

        script, clock = iter(answers), Instant()
        return wait_for_run(status, clock, RUNNING, wait_s), clock.waited_s

    return call


def test_short_outages_do_not_end_the_wait(wait):
    assert wait(*[DOWN, DOWN, DOWN, RUNNING] * 3, DONE)[0] == DONE


@pytest.mark.parametrize("wait_s", [0, 60])
def test_the_wait_is_bounded(wait, wait_s):
    assert wait(*[RUNNING] * 30, wait_s=wait_s) == (RUNNING, pytest.approx(wait_s))


@pytest.mark.parametrize("error", [StoreUnavailable("down"), KeyboardInterrupt()])
def test_a_wait_that_is_cut_short_names_the_run(wait, error):
    with pytest.raises(type(error), match=r"The run goes on.*run-7"):
        wait(*[error] * 5)
