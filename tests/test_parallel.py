import threading
import time

import pytest

from radarmotion._runtime.parallel import map_ahead, run_split, thread_count


@pytest.fixture(autouse=True)
def _three_threads(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")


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


def test_mapping_keeps_the_order_and_draws_only_a_few_items_ahead():
    def work(item):
        time.sleep(0.01 * (item % 2 == 0))
        return -item

    items = iter(range(1000))
    results = map_ahead(work, items)
    assert [next(results) for _ in range(20)] == [-item for item in range(20)]
    assert 20 <= next(items) < 30


def test_items_are_mapped_at_the_same_time_and_may_map_again():
    meeting = threading.Barrier(3, timeout=20)

    def work(item):
        meeting.wait()
        return sum(map_ahead(abs, range(-item, 0)))

    assert list(map_ahead(work, [2, 3, 4])) == [3, 6, 10]


def fails_at_three(item):
    return item * (item - 3) // (item - 3)


@pytest.mark.parametrize(("draw", "work"), [(fails_at_three, int), (int, fails_at_three)])
def test_mapping_yields_what_came_before_an_error(draw, work):
    results = map_ahead(work, map(draw, range(9)))
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert list(map_ahead(int, "01234")) == [0, 1, 2, 3, 4]


def test_a_launchers_limit_holds_unless_numba_has_its_own(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5,2")
    assert thread_count() == 3
    monkeypatch.delenv("NUMBA_NUM_THREADS")
    assert thread_count() == 5
