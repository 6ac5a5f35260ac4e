"""AMD's Python bindings, with hiprtc, against NumPy."""

import ctypes
import unittest

import numpy as np
from hip import hip, hiprtc
from numpy.testing import assert_array_equal

SOURCE = b"""
template <class T> __global__ void scale(T* x, T factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = x[i] * factor + OFFSET;
}
"""
DEFAULT = hip.hipMemcpyKind.hipMemcpyDefault


def ok(result):
    """Each call gives its status, then its results."""
    status, *values = result
    if status != 0:
        raise RuntimeError(status)
    return values[0] if len(values) == 1 else values


def compile_scale(options):
    program = ok(hiprtc.hiprtcCreateProgram(SOURCE, b"scale.hip", 0, [], []))
    ok(hiprtc.hiprtcAddNameExpression(program, b"scale<int>"))
    (status,) = hiprtc.hiprtcCompileProgram(program, len(options), options)
    return status, program


class HipPython(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        status, program = compile_scale([b"-DOFFSET=1"])
        ok([status])
        code = bytearray(ok(hiprtc.hiprtcGetCodeSize(program)))
        ok(hiprtc.hiprtcGetCode(program, code))
        name = ok(hiprtc.hiprtcGetLoweredName(program, b"scale<int>"))
        cls.kernel = ok(hip.hipModuleGetFunction(ok(hip.hipModuleLoadData(code)), name))

    def setUp(self):
        self.values = np.arange(1000, dtype=np.int32)
        self.memory = ok(hip.hipMalloc(self.values.nbytes))
        self.stream = ok(hip.hipStreamCreate())
        self.copy(self.memory, self.values)

    def tearDown(self):
        ok(hip.hipStreamDestroy(self.stream))
        ok(hip.hipFree(self.memory))

    def copy(self, to, source):
        ok(hip.hipMemcpyAsync(to, source, self.values.nbytes, DEFAULT, self.stream))
        ok(hip.hipStreamSynchronize(self.stream))
        return to

    def scale(self, factor):
        extra = self.memory, ctypes.c_int(factor), ctypes.c_int(len(self.values))
        shape = 8, 1, 1, 128, 1, 1
        ok(hip.hipModuleLaunchKernel(self.kernel, *shape, 0, self.stream, None, extra))

    def result(self):
        return self.copy(np.zeros_like(self.values), self.memory)

    def test_the_device_describes_itself(self):
        properties = hip.hipDeviceProp_t()
        ok(hip.hipGetDeviceProperties(properties, 0))
        self.assertEqual((properties.gcnArchName[:7], properties.warpSize), (b"gfx1100", 32))
        self.assertEqual(ok(hip.hipRuntimeGetVersion()) // 100_000, 702)

    def test_a_compiled_kernel_runs_between_two_events(self):
        start, stop = ok(hip.hipEventCreate()), ok(hip.hipEventCreate())
        ok(hip.hipEventRecord(start, self.stream))
        self.scale(3)
        ok(hip.hipEventRecord(stop, self.stream))
        assert_array_equal(self.result(), self.values * 3 + 1)
        self.assertGreaterEqual(ok(hip.hipEventElapsedTime(start, stop)), 0)

    def test_a_captured_launch_runs_at_each_replay(self):
        mode = hip.hipStreamCaptureMode.hipStreamCaptureModeGlobal
        ok(hip.hipStreamBeginCapture(self.stream, mode))
        self.scale(2)
        graph = ok(hip.hipStreamEndCapture(self.stream))
        executable = ok(hip.hipGraphInstantiateWithFlags(graph, 0))
        for _ in range(3):
            ok(hip.hipGraphLaunch(executable, self.stream))
        assert_array_equal(self.result(), self.values * 8 + 7)

    def test_a_compile_error_is_in_the_log(self):
        status, program = compile_scale([])
        self.assertEqual(status, hiprtc.hiprtcResult.HIPRTC_ERROR_COMPILATION)
        log = bytearray(ok(hiprtc.hiprtcGetProgramLogSize(program)))
        ok(hiprtc.hiprtcGetProgramLog(program, log))
        self.assertIn(b"undeclared identifier 'OFFSET'", log)

    def test_a_failure_is_the_last_error(self):
        self.assertEqual(hip.hipMalloc(1 << 50)[0], hip.hipError_t.hipErrorOutOfMemory)
        self.assertEqual(hip.hipGetLastError()[0], hip.hipError_t.hipErrorOutOfMemory)


if __name__ == "__main__":
    unittest.main()
