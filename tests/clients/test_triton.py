"""Triton's kernels, through its own launcher, against NumPy."""

import unittest

import numpy as np
import triton
import triton.language as tl
from numpy.testing import assert_allclose, assert_array_equal

from triton_driver import DeviceArray, activate


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + column, column < width
    row = tl.load(x + at, inside, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), inside)


@triton.jit
def product(a, b, out, m, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        steps = start + tl.arange(0, DEPTH)
        across, down = steps[None, :], steps[:, None]
        left = tl.load(a + rows * k + across, (rows < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + columns, (down < k) & (columns < n), other=0.0)
        total += tl.dot(left, right)
    tl.store(out + rows * n + columns, total.to(tl.float16), (rows < m) & (columns < n))


@triton.jit
def scan_sort_and_count(x, sums, ordered, counts, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at)
    tl.store(sums + at, tl.cumsum(values, 0))
    tl.store(ordered + at, tl.sort(values))
    tl.atomic_add(counts + values, 1)


class BoundedArray(DeviceArray):
    """Triton reaches an array that says it is under 2 GiB with buffer instructions."""

    def ptr_range(self):
        return self._size.value


class WithGlobalInstructions(unittest.TestCase):
    array, load = DeviceArray, "global_load"

    def setUp(self):
        self.random = np.random.default_rng(1)

    def test_vector_add(self):
        for n in [1 << 16, 98_431]:
            x, y = self.random.standard_normal((2, n), np.float32)
            out = self.array(np.full(n + 8, 7, np.float32))
            kernel = add[(triton.cdiv(n, 1024),)](self.array(x), self.array(y), out, n, 1024)
            assert_array_equal(out.numpy(), np.append(x + y, [7] * 8))
            self.assertIn(self.load, kernel.asm["amdgcn"])
            self.assertEqual(kernel.metadata.target.arch, "gfx1100")

    def test_softmax(self):
        for width, warps in [(781, 4), (2048, 8), (20, 1)]:
            x = 4 * self.random.standard_normal((67, width), np.float32)
            out, block = self.array(np.zeros_like(x)), triton.next_power_of_2(width)
            softmax[(len(x),)](self.array(x), out, width, block, num_warps=warps)
            powers = np.exp(x.astype(np.float64))
            assert_allclose(out.numpy(), powers / powers.sum(1, keepdims=True), rtol=1e-5)

    def test_fp16_matrix_product(self):
        for m, n, k in [(256, 256, 256), (100, 70, 93)]:
            a, b = (self.random.standard_normal(s).astype(np.float16) for s in [(m, k), (k, n)])
            out = self.array(np.zeros((m, n), np.float16))
            grid = triton.cdiv(m, 64), triton.cdiv(n, 64)
            kernel = product[grid](self.array(a), self.array(b), out, m, n, k, 64, 32)
            exact = a.astype(np.float64) @ b.astype(np.float64)
            assert_allclose(out.numpy(), exact, rtol=1e-3, atol=1e-3)
            self.assertIn("v_wmma_f32_16x16x16_f16", kernel.asm["amdgcn"])

    def test_scan_sort_and_atomics(self):
        x = self.random.integers(0, 50, (6, 256), np.int32)
        sums, ordered = self.array(x), self.array(x)
        counts = self.array(np.zeros(50, np.int32))
        scan_sort_and_count[(len(x),)](self.array(x), sums, ordered, counts, 256)
        assert_array_equal(sums.numpy(), x.cumsum(1))
        assert_array_equal(ordered.numpy(), np.sort(x))
        assert_array_equal(counts.numpy(), np.bincount(x.ravel(), minlength=50))


class WithBufferInstructions(WithGlobalInstructions):
    array, load = BoundedArray, "buffer_load"


if __name__ == "__main__":
    activate()
    unittest.main()
