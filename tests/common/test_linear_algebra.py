"""The limit on BLAS's threads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import ThreadpoolController, threadpool_limits

from ncrbench.common import linear_algebra
from ncrbench.common.linear_algebra import one_blas_thread


def real_limits():
    return {library["num_threads"] for library in ThreadpoolController().select(user_api="blas").info()}


def limits_as_two_threads_overlap(limits):
    """What each sees just before it leaves, the first to enter leaving first; and what each sees afterwards."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        stacks, seen = {first: ExitStack(), second: ExitStack()}, []
        for thread in (first, second):
            thread.submit(stacks[thread].enter_context, one_blas_thread()).result()
        for thread in (first, second):
            seen.append(thread.submit(limits).result())
            thread.submit(stacks[thread].close).result()
        return seen + [thread.submit(limits).result() for thread in (first, second)]


@pytest.mark.skipif(not real_limits(), reason="threadpoolctl cannot set this BLAS")
def test_the_limit_holds_until_the_last_thread_leaves_and_then_the_callers_own_is_back():
    with threadpool_limits(3, user_api="blas"):
        assert limits_as_two_threads_overlap(real_limits)[:2] == [{1}, {1}]
        assert real_limits() == {3}


@pytest.mark.skipif(not real_limits(), reason="threadpoolctl cannot set this BLAS")
def test_the_limits_are_restored_and_the_caller_can_still_set_them():
    before = real_limits()
    assert limits_as_two_threads_overlap(real_limits) == [{1}, {1}, before, before]
    with threadpool_limits(5, user_api="blas"):
        assert real_limits() == {5}


def test_a_library_with_a_limit_for_each_thread_is_limited_and_restored_in_each(monkeypatch):
    class LikeMKL(threading.local):
        user_api, prefix, filepath, num_threads = "blas", "mkl", "mkl", 4

        def info(self, **_):
            return {"user_api": "blas", "num_threads": self.num_threads}

        def set_num_threads(self, n):
            self.num_threads = n

    library, controller = LikeMKL(), ThreadpoolController()
    controller.lib_controllers = [library]
    monkeypatch.setattr(linear_algebra, "_libraries", lambda: controller)
    assert limits_as_two_threads_overlap(lambda: library.num_threads) == [1, 1, 4, 4]
