import ctypes
import os
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gpstudio.engine import linalg, threads
from gpstudio.engine.threads import one_blas_thread, one_core, parallel_map
from gpstudio.errors import GPStudioError


@pytest.mark.parametrize("n", [1, 2, 112, 113, 231, 600, 1451])
def test_every_routine_matches_numpy_and_reads_one_triangle(n):
    rng = np.random.default_rng(n)
    A = rng.normal(size=(n, n))
    K, B = A @ A.T + n * np.eye(n), rng.normal(size=(n, 3))
    inverse = np.linalg.inv(K)
    buffer = np.where(np.tri(n, k=-1, dtype=bool), np.nan, K)

    assert linalg.factorize(buffer)
    L = np.linalg.cholesky(K)
    np.testing.assert_allclose(linalg.lower_triangle(buffer), L, atol=1e-11)
    assert linalg.log_determinant(buffer) == pytest.approx(np.linalg.slogdet(K)[1])
    for b in (B, B[:, 0]):
        np.testing.assert_allclose(linalg.solve(buffer, b), inverse @ b, atol=1e-13)
    for rows in (B.T, B.T[:1]):
        whitened = linalg.whiten(buffer, rows.copy())
        np.testing.assert_allclose(whitened, np.linalg.solve(L, rows.T).T, atol=1e-12)

    linalg.invert_factor(buffer)
    for rows in (B.T, B.T[:1]):
        whitened = linalg.whiten(buffer, rows.copy(), inverted=True)
        np.testing.assert_allclose(whitened, np.linalg.solve(L, rows.T).T, atol=1e-12)
    np.testing.assert_allclose(linalg.inverse_diagonal(buffer), inverse.diagonal())
    linalg.complete_inverse(buffer)
    np.testing.assert_allclose(np.triu(buffer), np.triu(inverse), atol=1e-14)
    np.testing.assert_allclose(linalg.symmetric_times(buffer, B), inverse @ B, atol=1e-13)


@pytest.mark.parametrize("row", [3, 790])
def test_a_large_factorisation_fails_in_either_half(row):
    K = np.eye(800)
    K[row, row] = -1.0
    assert not linalg.factorize(K)


@pytest.mark.parametrize("corner", [2.0, np.nan])
def test_factorize_reports_a_matrix_that_is_no_covariance(corner):
    assert not linalg.factorize(np.array([[1.0, corner], [corner, 1.0]]))


def test_a_matrix_too_large_is_refused_with_the_estimate():
    with pytest.raises(GPStudioError, match=r"1,000,000 rows needs 8000\.0 GB"):
        linalg.square_buffer(1_000_000)


def blas_threads():
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


@pytest.mark.skipif(not blas_threads(), reason="threadpoolctl cannot see this BLAS")
def test_the_callers_thread_counts_come_back_even_after_a_failure():
    with threadpool_limits(2):
        assert parallel_map(lambda _: blas_threads(), range(3)) == [{1}] * 3
        with pytest.raises(ZeroDivisionError), one_blas_thread(), one_blas_thread():
            _ = 1 / 0
        assert blas_threads() == {2}


@pytest.fixture
def three_threads(monkeypatch):
    """Allowed, and used however busy the machine is."""
    monkeypatch.setattr(threads, "_libraries", list)  # as with Apple's Accelerate
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "3")
    monkeypatch.setattr(threads, "_backoff", threads._Backoff())
    monkeypatch.setattr(threads, "_PATIENCE", np.inf)


def test_threads_change_no_bit_of_an_inverse(three_threads):
    A = np.random.default_rng(0).normal(size=(1100, 20))

    def inverse():
        K = A @ A.T + np.eye(len(A))
        assert linalg.factorize(K)
        linalg.invert_factor(K)
        linalg.complete_inverse(K)
        return np.triu(K)

    with one_core():
        alone = inverse()
    with threadpool_limits(1):
        np.testing.assert_array_equal(inverse(), alone)


def test_a_failure_on_another_thread_reaches_the_caller(three_threads):
    together, caller = threading.Barrier(3, timeout=30), threading.get_ident()

    def overflow_elsewhere(_):
        together.wait()
        return np.exp(0.0 if threading.get_ident() == caller else 1e9)

    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        parallel_map(overflow_elsewhere, range(3))


def test_threads_that_get_no_core_are_left_alone_for_a_while(three_threads, monkeypatch):
    clock = SimpleNamespace(now=0.0, process_time=lambda: 0.0)
    clock.perf_counter = lambda: clock.now
    monkeypatch.setattr(threads, "time", clock)
    monkeypatch.setattr(threads, "_PATIENCE", 0.02)
    together = threading.Barrier(3, timeout=30)

    def starve(_):
        together.wait()
        clock.now = 2.0

    parallel_map(starve, range(3))
    assert parallel_map(lambda _: threads._shares_cores.get(), range(3)) == [False] * 3
    clock.now += 1.0
    assert sorted(parallel_map(lambda _: together.wait(), range(3))) == [0, 1, 2]


def test_every_core_is_used_beside_a_blas_that_cannot_be_seen(three_threads, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 3)
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    together = threading.Barrier(3, timeout=30)
    assert sorted(parallel_map(lambda _: together.wait(), range(3))) == [0, 1, 2]

    def used():
        return set(parallel_map(lambda _: threading.get_ident(), range(3)))

    with one_core():
        assert used() == {threading.get_ident()}
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "1")
    assert used() == {threading.get_ident()}


@pytest.mark.parametrize("integer", [ctypes.c_int32, ctypes.c_int64])
def test_lapack_may_have_integers_of_either_width(monkeypatch, integer):
    def dpotrf(triangle, n, matrix, stride, info):
        n, info = (integer.from_buffer(each._obj) for each in (n, info))  # raises if too short
        assert n.value == 3
        info.value = 2

    monkeypatch.setattr(linalg, "_routine", lambda name: dpotrf)
    assert not linalg.factorize(np.eye(3))
