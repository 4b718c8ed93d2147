import threading

import pytest

from radarmotion.parallel import map_ahead, run_split


@pytest.fixture(autouse=True)
def _three_threads(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)


@pytest.mark.parametrize(
    ("count", "at_least", "expected"),
    [
        (0, 1, []),
        (2, 1, [(0, 1), (1, 2)]),
        (10, 1, [(0, 3), (3, 6), (6, 10)]),
        (10, 6, [(0, 10)]),
    ],
)
def test_shares_cover_the_work_once(count, at_least, expected):
    shares = []
    run_split(lambda *share: shares.append(share), count, at_least)
    assert sorted(shares) == expected


def test_shares_run_at_the_same_time():
    meeting, threads = threading.Barrier(2, timeout=20), set()
    run_split(lambda start, stop: threads.add((meeting.wait(), threading.get_ident())[1]), 2)
    assert len(threads) == 2


def test_a_share_may_split_again():
    done = []
    run_split(lambda start, stop: run_split(lambda a, b: done.extend(range(a, b)), 4), 3)
    assert sorted(done) == sorted([0, 1, 2, 3] * 3)


def test_an_error_on_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_split(lambda start, stop: 1 / (start - 2), 3)


def test_working_ahead_keeps_the_order_and_takes_only_a_few_items():
    items = iter(range(1000))
    results = map_ahead(lambda item: item * item, items)
    assert [next(results) for _ in range(20)] == [item * item for item in range(20)]
    assert 20 < next(items) < 30
    assert list(map_ahead(str, range(5))) == list("01234")
