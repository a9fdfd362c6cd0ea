from unittest.mock import Mock

import pytest

from deltasync.clock import Clock
from deltasync.errors import StoreDamaged, StoreUnavailable
from deltasync.retry import Backoff, retry

THREE_TRIES = Backoff(base_s=1, cap_s=60, tries=3)


class RecordingClock(Clock):
    def __init__(self):
        self.waits_s = []

    def sleep(self, seconds):
        self.waits_s.append(seconds)

    def random(self):
        return 0.5


@pytest.fixture
def clock():
    return RecordingClock()


def test_waits_double_up_to_the_cap_with_jitter(clock):
    call = Mock(side_effect=[StoreUnavailable] * 5 + ["done"])
    assert retry(call, Backoff(base_s=2, cap_s=10), clock) == "done"
    assert clock.waits_s == [1, 2, 4, 5, 5]


def test_the_last_error_is_raised_without_a_wait_or_a_report(clock):
    errors = [StoreUnavailable(text) for text in ("first", "second", "third")]
    reported = []
    with pytest.raises(StoreUnavailable, match="third"):
        retry(Mock(side_effect=errors), THREE_TRIES, clock, on_retry=reported.append)
    assert reported == errors[:2]
    assert len(clock.waits_s) == 2


@pytest.mark.parametrize("error", [StoreDamaged, ValueError, KeyboardInterrupt])
def test_other_errors_are_raised_at_once(clock, error):
    with pytest.raises(error):
        retry(Mock(side_effect=[error, "done"]), THREE_TRIES, clock)
    assert clock.waits_s == []


def test_the_caller_chooses_what_is_retried(clock):
    call = Mock(side_effect=[KeyError, StoreUnavailable, "done"])
    with pytest.raises(StoreUnavailable):
        retry(call, THREE_TRIES, clock, when=lambda error: isinstance(error, KeyError))


def test_a_long_outage_does_not_overflow_the_wait(clock):
    call = Mock(side_effect=[StoreUnavailable] * 2000 + ["done"])
    assert retry(call, Backoff(base_s=1, cap_s=60), clock) == "done"
    assert clock.waits_s[-1] == 30
