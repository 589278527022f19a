import pickle

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import manymat
from manymat._backends import cxx
from support.calls import CALLS, each_array, every_op, inputs_for, leaves


def never(*_, **__):
    raise AssertionError("this should have stayed lazy")


@every_op
def test_functions_stay_lazy(name):
    *others, last = inputs = inputs_for(name, (7,))
    with dask.config.set(scheduler=never):
        # The batches are split differently, and so are the matrices.
        found = CALLS[name](
            *each_array(lambda x: da.from_array(x, 2), others), da.from_array(last, (4, 2, 3))
        )
    expected = CALLS[name](*inputs)
    assert type(found) in (type(expected), da.Array)
    for lazy, array in zip(leaves(found), leaves(expected), strict=True):
        assert (lazy.shape, lazy.dtype) == (array.shape, array.dtype)
        np.testing.assert_array_equal(lazy.compute(), array)


def test_chunks_follow_the_batch():
    a, b = inputs_for("solve", (12,))
    x = manymat.solve(a[0], da.from_array(b.reshape(4, 3, 3, 2), (2, 1, -1, -1)))
    assert x.chunks == ((2, 2), (1, 1, 1), (3,), (2,))
    np.testing.assert_allclose(x.compute(), np.linalg.solve(a[0], b).reshape(x.shape))
    lone = manymat.lstsq(da.from_array(a[0]), [1, 2, 3])
    assert [part.compute().shape for part in lone] == [part.shape for part in lone]


def test_joining_matrices_keeps_the_batchs_chunks():
    assert manymat.inv(da.ones((200, 4, 4), chunks=(100, 1, 1))).chunks == ((100, 100), (4,), (4,))


def test_empty_shapes():
    a, b = (da.from_array(x, (2, -1, -1)) for x in inputs_for("solve", (4,)))
    assert manymat.det(a[:, :0, :0]).compute().tolist() == [1] * 4
    assert manymat.solve(a, b[..., :0]).compute().shape == (4, 3, 0)
    assert manymat.solve(a[:0], b[:1]).compute().shape == (0, 3, 2)


def test_factors_in_a_list():
    a, b = inputs_for("solve", (4,))
    for matrices, sides in ((da.from_array(a), b), (a, da.from_array(b))):
        x = manymat.lu_solve(list(manymat.lu_factor(matrices)), sides)
        np.testing.assert_allclose(x.compute(), np.linalg.solve(a, b))


def test_mistakes_are_reported_at_once():
    a = da.ones((4, 3, 3), chunks=2)
    with pytest.raises(manymat.LinAlgError, match=r"n, n\), not \(4, 2, 3"):
        manymat.inv(a[:, :2])
    with pytest.raises(ValueError, match="must have"):
        manymat.solve(a, a[:, :2])
    with pytest.raises(ValueError, match="do not broadcast"):
        manymat.solve(a, a[:3])
    with pytest.raises(TypeError, match="stack them"):
        manymat.inv((a[0], a[1]))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        manymat.inv(a[a[:, 0, 0] > 0])
    with pytest.raises(TypeError, match="out cannot"):
        manymat.inv(a, out=a)
    with pytest.raises(TypeError, match="map_blocks"):
        manymat.lapack.getrf(a)


def test_cluster_with_one_cold_cache(tmp_path, monkeypatch):
    spy, calls = tmp_path / "c++", tmp_path / "calls"
    spy.write_text(f'#!/bin/sh\necho >> "{calls}"\nexec {" ".join(cxx.compiler())} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("CXX", str(spy))
    monkeypatch.setenv("MANYMAT_CACHE_DIR", str(tmp_path / "cache"))
    a = inputs_for("solve", (600,))[0]
    a[450] = 0
    lazy = da.from_array(a, (50, -1, -1))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=3, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        x, info = dask.compute(*manymat.inv(lazy, return_info=True))
        has_worked = client.run(lambda: "manymat._backends.cxx" in __import__("sys").modules)
        with pytest.raises(manymat.LinAlgError, match="in one chunk"):
            manymat.inv(lazy).compute()
    assert np.flatnonzero(info).tolist() == [450]
    np.testing.assert_allclose(x[:450], np.linalg.inv(a[:450]))
    assert sum(has_worked.values()) > 1
    assert calls.read_text() == "\n"


def test_masked_chunks():
    a = np.ma.array(np.tile(2 * np.eye(2), (4, 1, 1)), mask=False)
    lazy = da.from_array(a, (2, 1, 2))
    assert manymat.det(lazy).compute().tolist() == [4] * 4
    a[3, 1, 1] = np.ma.masked
    for function, lazy in (
        (manymat.inv, da.from_array(a, (2, 1, 2))),
        (lambda a: manymat.lstsq(a, np.ones(2))[0], da.from_array(a[3])),
    ):
        with pytest.raises(ValueError, match="a has masked entries"):
            function(lazy).compute()
    for b in (a, list(a)):
        with pytest.raises(ValueError, match="b has masked entries"):
            manymat.solve(da.eye(2), b)


def test_routine_that_only_reads():
    x = np.array([[1.0, -3], [2, 1], [0, 5]])
    lazy = manymat.lapack.iamax(da.from_array(x, 2))
    assert pickle.loads(pickle.dumps(lazy)).compute().tolist() == [2, 1, 2]


def test_info_of_a_function_that_cannot_fail():
    _, info = manymat.qr(da.ones((5, 3, 2), chunks=2), return_info=True)
    assert (info.chunks, info.compute().tolist()) == (((2, 2, 1),), [0] * 5)


def test_functions_that_are_built_on_others():
    a = np.random.default_rng(0).standard_normal((4, 3, 3))
    for name in ("matrix_norm", "matrix_rank", "cond"):
        found = getattr(manymat, name)(da.from_array(a, (2, 3, 3))).compute()
        np.testing.assert_allclose(found, getattr(np.linalg, name)(a))
    with pytest.raises(TypeError, match="cannot hold a Dask array"):
        manymat.Ragged(da.ones(4), [[2, 2]])
