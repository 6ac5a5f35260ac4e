"""Triton's own HIP launcher without PyTorch: a driver, and arrays in device memory."""

import ctypes
from typing import Any

import numpy as np
import triton
from numpy.typing import NDArray
from triton.backends.amd import driver as amd

_hip = ctypes.CDLL(amd._get_path_to_hip_runtime_dylib())
_hip.hipGetErrorString.restype = ctypes.c_char_p
_DEFAULT_DIRECTION = 4


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_hip, name)(*arguments):
        raise RuntimeError(f"{name}: {_hip.hipGetErrorString(status).decode()}")


class Driver(amd.HIPDriver):
    """Answers what `HIPDriver` would ask PyTorch. Kernels go to the null stream."""

    def __init__(self) -> None:
        # The base class's constructor imports PyTorch.
        self.utils = amd.HIPUtils()
        self.launcher_cls = amd.HIPLauncher

    def get_current_device(self) -> int:
        device = ctypes.c_int()
        _call("hipGetDevice", ctypes.byref(device))
        return device.value

    def set_current_device(self, device: int) -> None:
        _call("hipSetDevice", device)

    def get_current_stream(self, device: int) -> int:
        return 0


def activate() -> None:
    """Makes Triton launch through `Driver`."""
    triton.runtime.driver.set_active(Driver())


class DeviceArray:
    """A copy of a NumPy array in device memory, which a Triton kernel takes as a pointer."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._pointer = ctypes.c_void_p()
        values = np.ascontiguousarray(values)
        self.shape, self.dtype = values.shape, values.dtype
        self._size = ctypes.c_size_t(values.nbytes)
        _call("hipMalloc", ctypes.byref(self._pointer), self._size)
        _call("hipMemcpy", self._pointer, values.ctypes, self._size, _DEFAULT_DIRECTION)

    def __del__(self) -> None:
        _hip.hipFree(self._pointer)

    def data_ptr(self) -> int:
        return self._pointer.value or 0

    def numpy(self) -> NDArray[Any]:
        values = np.empty(self.shape, self.dtype)
        _call("hipMemcpy", values.ctypes, self._pointer, self._size, _DEFAULT_DIRECTION)
        return values
