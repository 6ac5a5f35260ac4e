"""tinygrad's HIP device against NumPy. Run it with DEV=HIP."""

import multiprocessing
import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from tinygrad import Context, Device, Tensor, TinyJit, nn


def stripes(random, count):
    """Noisy 8 x 8 pictures. The label says which of four ways the stripes run."""
    labels = random.integers(0, 4, count, np.int32)
    y, x = np.mgrid[:8, :8]
    waves = np.stack([x, y, x + y, x - y])[labels] + random.uniform(0, 4, (count, 1, 1))
    pictures = np.sin(waves * np.pi / 2) + random.normal(0, 0.5, waves.shape)
    return pictures[:, None].astype(np.float32), labels


class Tinygrad(unittest.TestCase):
    def setUp(self):
        self.assertEqual((Device.DEFAULT, Device["HIP"].arch[:7]), ("HIP", "gfx1100"))
        self.random = np.random.default_rng(1)
        Tensor.manual_seed(1)

    def normal(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def test_matrix_products(self):
        for kind, tolerance in [(np.float32, 1e-4), (np.float16, 2e-2)]:
            a, b = self.normal(128, 96).astype(kind), self.normal(96, 64).astype(kind)
            exact = a.astype(np.float64) @ b.astype(np.float64)
            assert_allclose((Tensor(a) @ Tensor(b)).numpy(), exact, rtol=1e-3, atol=tolerance)

    def test_reductions(self):
        x = self.normal(37, 500)
        powers = np.exp(x.astype(np.float64))
        assert_allclose(Tensor(x).softmax().numpy(), powers / powers.sum(1)[:, None], rtol=1e-5)
        assert_array_equal(Tensor(x).argmax(1).numpy(), x.argmax(1))
        assert_allclose(Tensor(x).cumsum(1).numpy(), x.cumsum(1, np.float64), atol=1e-3)

    def test_gradients(self):
        x, w = self.normal(48, 20), self.normal(20, 12)
        weights = Tensor(w)
        (gradient,) = (Tensor(x) @ weights).tanh().square().sum().gradient(weights)
        y = np.tanh(x.astype(np.float64) @ w)
        assert_allclose(gradient.numpy(), x.T @ (2 * y * (1 - y * y)), atol=1e-4)

    def test_a_convolutional_network_learns(self):
        convolve, classify = nn.Conv2d(1, 8, 3), nn.Linear(8 * 3 * 3, 4)
        optimizer = nn.optim.Adam(nn.state.get_parameters([convolve, classify]), lr=0.02)

        def network(pictures):
            return classify(convolve(pictures).relu().max_pool2d().flatten(1))

        @TinyJit
        def step(pictures, labels):
            optimizer.zero_grad()
            loss = network(pictures).sparse_categorical_crossentropy(labels).backward()
            return loss.realize(*optimizer.schedule_step())

        with Context(TRAINING=1, PARALLEL=2):
            batches = (map(Tensor, stripes(self.random, 64)) for _ in range(60))
            losses = [step(*(part.realize() for part in batch)).item() for batch in batches]
        pictures, labels = stripes(self.random, 256)
        accuracy = (network(Tensor(pictures)).numpy().argmax(1) == labels).mean()
        print(f"loss {losses[0]:.3f} to {losses[-1]:.3f}, accuracy {accuracy:.1%}")
        self.assertLess(losses[-1], losses[0] / 5)
        self.assertGreater(accuracy, 0.95)
        self.assertTrue(multiprocessing.active_children(), "no worker compiled its kernels")


if __name__ == "__main__":
    unittest.main()
