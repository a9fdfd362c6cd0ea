import pytest

from deltasync.errors import InvalidRequest
from deltasync.ops.schedules import expressions


@pytest.mark.parametrize(
    ("given", "rate"), [("1m", "1 minute"), ("90m", "90 minutes"), ("48 hours", "2 days")]
)
def test_an_interval_is_spelled_as_scheduler_wants(given, rate):
    assert expressions.rate(given) == f"rate({rate})"


@pytest.mark.parametrize("given", ["", "0m", "30s", "1.5h", "-1d", "٣h", "1 month"])
def test_other_intervals_are_refused(given):
    with pytest.raises(InvalidRequest):
        expressions.rate(given)


@pytest.mark.parametrize("given", ["0 6 * * *", "0 6 * * * *", "0 6 ? * ? *"])
def test_a_crontab_line_is_refused_with_an_example(given):
    with pytest.raises(InvalidRequest, match=r"0 6 \* \* \? \*"):
        expressions.cron(given)


@pytest.mark.parametrize(
    ("expression", "longest_gap_h"),
    [
        ("rate(6 hours)", 6),
        ("cron(0/5 * * * ? *)", 1),
        ("cron(0 9-17 * * ? *)", 17),
        ("cron(0 6 ? * MON-FRI *)", 73),
        ("cron(0 6 ? * 2#1 *)", 35 * 24),
        ("cron(0 6 31 * ? *)", 62 * 24),
        ("cron(0 6 1 JAN ? *)", 366 * 24),
    ],
)
def test_no_gap_between_firings_counts_as_late(expression, longest_gap_h):
    assert longest_gap_h * 3600 < expressions.late_after_s(expression) < longest_gap_h * 3600 * 5


@pytest.mark.parametrize("expression", ["at(2030-01-01T00:00:00)", "cron(0 6 * * ? 2030)"])
def test_a_schedule_that_ends_is_never_late(expression):
    assert expressions.late_after_s(expression) is None
