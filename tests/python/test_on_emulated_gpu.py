"""Plans on arrays in an emulated GPU, whose streams run only when they are waited for.

Run as a script with the emulator preloaded, this file makes the calls.
"""

import ctypes
import os
import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import convoy
import numpy as np
import pytest
import scipy.sparse
from convoy.linalg import CsrArrays, Factorization, SampledProduct, SparsePlan
from numpy.testing import assert_allclose
from test_dlpack import CUDA, Tensor
from test_sparse_plan import DENSE, dense_attention, random

DEVICE_TO_DEVICE, NON_BLOCKING = 3, 1


def cuda(name, *arguments):
    assert getattr(ctypes.CDLL(None), name)(*arguments) == 0


def allocate(shape):
    """The emulator's memory is the host's, so NumPy can look at it."""
    address, size = ctypes.c_void_p(), int(np.prod(shape))
    cuda("cudaMalloc", ctypes.byref(address), ctypes.c_size_t(8 * max(size, 1)))
    return np.frombuffer((ctypes.c_double * size).from_address(address.value)).reshape(shape)


class OnGpu(Tensor):
    """Its values are still on their way, on the stream."""

    def __init__(self, values, stream=None, view=...):
        source, target = allocate(values.shape), allocate(values.shape)
        source[...] = values
        if values.size > 0:
            addresses = (ctypes.c_void_p(each.ctypes.data) for each in (target, source))
            size = ctypes.c_size_t(source.nbytes)
            cuda("cudaMemcpyAsync", *addresses, size, DEVICE_TO_DEVICE, stream)
            assert np.isnan(target).all()
        super().__init__(target[view], CUDA)
        self.shape = self.array.shape


def sevens(*shape):
    return OnGpu(np.full(shape, 7.0))


def make_calls():
    plan = SparsePlan(scipy.sparse.csr_array(DENSE))
    assert convoy.info()["gpus"] > 0
    values = plan.pattern.data
    for depth in (0, 1, 7):
        q, k = random.normal(size=(60, 2, depth)), random.normal(size=(40, 2, 2 * depth))
        K, k = OnGpu(k, view=np.s_[..., :depth]), k[..., :depth]
        product = plan.spmm(OnGpu(q), OnGpu(values), transpose=True, out=sevens(40, 2, depth))
        assert_allclose(product.array, np.einsum("ij,ihd->jhd", DENSE, q), atol=1e-12)
        scores = plan.sddmm(OnGpu(q), K, out=sevens(len(values), 2))
        assert_allclose(scores.array, np.einsum("ihd,jhd->ijh", q, k)[DENSE != 0], atol=1e-12)
        output = plan.attention(OnGpu(q), K, K, scale=1, out=sevens(60, 2, depth))
        expected = dense_attention(q[:, 1], k[:, 1], k[:, 1], 1)
        assert_allclose(output.array[:, 1], expected, atol=1e-12)

    # As convoy.torch calls it, with a stream of its own.
    stream, b = ctypes.c_void_p(), random.normal(size=(40, 3))
    cuda("cudaStreamCreateWithFlags", ctypes.byref(stream), NON_BLOCKING)
    B, C = OnGpu(b, stream), OnGpu(np.ones((60, 3)), stream)
    plan._plan.multiply(stream.value, None, B.__dlpack__(), C.__dlpack__(), False, 1.0)
    assert_allclose(C.array, (DENSE != 0) @ b, atol=1e-12)

    a, product = random.normal(size=(60, 3)), SampledProduct(plan.pattern)
    sampled = (a @ b.T)[DENSE != 0]
    assert_allclose(product.values(OnGpu(a), b), sampled, atol=1e-12)
    scaled = product.values(OnGpu(a), OnGpu(b), scale=True, out=sevens(len(values)))
    assert_allclose(scaled.array, sampled * values, atol=1e-12)

    with pytest.raises(convoy.InputError, match="GPU.*host|host.*GPU"):
        plan.spmm(B, out=C)
    with pytest.raises(TypeError, match="give out="):
        plan.spmm(B, OnGpu(values))


class Resident(np.ndarray):
    """As CuPy's arrays: it lies on the GPU, and its library allocates there."""

    device = 0

    @classmethod
    def empty(cls, shape, dtype, device=0):
        size = np.prod(shape) * np.dtype(dtype).itemsize
        return allocate(size // 8 + 1).view(np.uint8)[:size].view(dtype).reshape(shape).view(cls)

    @classmethod
    def of(cls, values):
        array = cls.empty(values.shape, values.dtype)
        array[...] = values
        return array

    def __array_namespace__(self):
        types = {name: name for name in ("int64", "float32", "float64", "complex128")}
        return SimpleNamespace(empty=self.empty, **types)

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, *, stream):
        return Tensor(np.asarray(self), CUDA).__dlpack__(stream=stream)


def make_solves():
    a = DENSE[:40] + 9 * np.eye(40)
    host = scipy.sparse.csr_array(a)
    A = CsrArrays(a.shape, *map(Resident.of, (host.indptr, host.indices, host.data)))
    factors, b = Factorization(A), random.normal(size=(40, 3))
    factors.refactorize(A._replace(data=Resident.of(2 * host.data)))
    for given in b, b[:, 0], b.astype(np.float32), (1 + 2j) * b:
        x = factors.solve(Resident.of(given), "T")
        assert isinstance(x, Resident)
        assert_allclose(2 * a.T @ np.asarray(x), given, atol=1e-12)
    assert_allclose(2 * a @ pickle.loads(pickle.dumps(factors)).solve(b), b, atol=1e-12)
    with pytest.raises(TypeError, match="holds int64"):
        factors.solve(Resident.of(np.arange(40)))

    if os.fork() == 0:  # The child has no GPU, and factorizes again on its core.
        os._exit(0 if np.allclose(2 * a @ factors.solve(b), b) else 1)
    assert os.wait()[1] == 0


def test_arrays_are_used_in_place_after_their_streams():
    emulator = Path(os.environ["CONVOY_PROGRAM"]).parents[1] / "lib" / "libconvoy_emulator.so"
    if not emulator.exists():
        pytest.skip("a build for CPUs only")
    preloaded = {**os.environ, "LD_PRELOAD": str(emulator)}
    subprocess.run([sys.executable, __file__], env=preloaded, check=True, timeout=120)


if __name__ == "__main__":
    make_calls()
    make_solves()
