import threading
import time
from contextlib import closing
from dataclasses import replace
from itertools import count

import pytest


def test_results_come_in_order_and_items_are_drawn_only_a_little_ahead(workers):
    items = count()
    with closing(workers.map(lambda number: time.sleep(0.01 * (number % 2 == 0)) or number, items)) as results:
        assert [next(results) for _ in range(6)] == list(range(6))
    assert next(items) <= 6 + workers.count + 1


def test_no_work_outlives_a_failure(workers):
    running = set()

    def work(number):
        running.add(number)
        time.sleep(0.02 * number)
        running.remove(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        list(workers.map(work, range(9)))
    assert not running


def test_one_thread_is_the_callers_own(workers):
    assert set(replace(workers, count=1).map(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}
