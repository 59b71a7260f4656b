"""Where an array's elements lie: what becomes a jetsum_array."""

import ctypes
import sys
import types
from typing import Any, Dict, List, Optional, Sequence, Tuple

import numpy as np

from . import _c as c
from ._arguments import F32, U8, DType, NDArray, Shape
from ._results import Result

DTYPE_CODES: Dict[DType, int] = {
    np.dtype(kind + str(bits // 8)): getattr(c, "JETSUM_{}{}".format(kind.upper(), bits))
    for kind, sizes in (("u", (8, 16, 32, 64)), ("i", (8, 16, 32, 64)), ("f", (32, 64)))
    for bits in sizes
}
DEFAULT_CUDA_STREAM = 0


def size_of(shape: Sequence[int]) -> int:
    size = 1
    for length in shape:
        size *= length
    return size


def packed_strides(shape: Shape, step: int) -> Shape:
    return tuple(step * size_of(shape[axis + 1 :]) for axis in range(len(shape)))


def address_of(array: NDArray) -> int:
    address: int = array.ctypes.data
    return address


class View:
    """`owner` keeps the memory alive."""

    __slots__ = ("address", "dtype", "shape", "strides", "location", "owner")

    def __init__(
        self, address: int, dtype: DType, shape: Shape, strides: Optional[Shape], location: int, owner: Any
    ) -> None:
        self.address = address
        self.dtype = dtype
        self.shape = shape
        self.strides = packed_strides(shape, dtype.itemsize) if strides is None else strides
        self.location = location
        self.owner = owner

    @property
    def size(self) -> int:
        return size_of(self.shape)

    @property
    def is_formula(self) -> bool:
        return self.location == c.JETSUM_LOCATION_FORMULA

    @property
    def is_packed(self) -> bool:
        packed = packed_strides(self.shape, self.dtype.itemsize)
        return self.size == 0 or all(
            self.shape[axis] == 1 or self.strides[axis] == step for axis, step in enumerate(packed)
        )

    @property
    def repeats_one_element(self) -> bool:
        return not any(self.strides) and self.size > 1 and not self.is_formula

    def overlaps(self, other: "View") -> bool:
        if self.location != other.location or self.is_formula or not (self.size and other.size):
            return False
        return bool(np.shares_memory(self._stand_in(), other._stand_in()))

    def _stand_in(self) -> NDArray:
        """With the same addresses, which may be the GPU's. Its elements must never be read."""
        layout = {"data": (self.address, True), "typestr": self.dtype.str, "shape": self.shape, "strides": self.strides}
        return np.asarray(types.SimpleNamespace(__array_interface__=layout))

    def laid_out(self, shape: Shape, strides: Optional[Shape], offset: int = 0) -> "View":
        return View(self.address + offset, self.dtype, shape, strides, self.location, (self.owner,))

    def part(self, key: Any) -> "View":
        """NumPy works out the layout, on an array whose elements are never read."""
        keys: List[Any] = list(key) if isinstance(key, tuple) else [key]
        for one in keys:
            if isinstance(one, bool) or not (
                one is None or one is Ellipsis or isinstance(one, (int, np.integer, slice))
            ):
                raise IndexError("only integers, slices, None and ... can index this array")
        if not any(one is Ellipsis for one in keys):
            keys.append(Ellipsis)
        whole = np.lib.stride_tricks.as_strided(np.empty(1, self.dtype), self.shape, self.strides)
        part = whole[tuple(keys)]
        return self.laid_out(part.shape, part.strides, address_of(part) - address_of(whole))

    def c(self) -> c.jetsum_array:
        """A view that C has no form for gets another shape, with its elements in the same order."""
        shape, strides = self.shape or (1,), self.strides
        if len(shape) > c.JETSUM_MAX_RANK:
            shape, strides = (shape[0], size_of(shape[1:])), ()
        elif self.repeats_one_element:  # to C, strides that are all zero mean packed
            shape = shape if 1 in shape else shape + (1,) if len(shape) < c.JETSUM_MAX_RANK else (self.size, 1)
            strides = tuple(self.dtype.itemsize if length == 1 else 0 for length in shape)
        return c.jetsum_array(self.address, DTYPE_CODES[self.dtype], self.location, len(shape), shape, strides)


def unsupported(name: str, dtype: DType, place: str = "") -> TypeError:
    kinds = "integers of up to 64 bits, float32 or float64, in this machine's byte order"
    return TypeError("{} has the dtype {}{}; jetsum takes {}".format(name, dtype, place, kinds))


def is_dask(*values: Any) -> bool:
    """An xarray has __dask_graph__ even when it holds NumPy's data, and it then gives None."""
    for value in values:
        if value is not None and hasattr(value, "__dask_graph__") and value.__dask_graph__() is not None:
            return True
    return False


def as_ndarray(value: Any, name: str) -> NDArray:
    """Refuses what NumPy would quietly make something else of."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise TypeError(
            "{} is a masked array, whose mask would be lost: pass its data, with where= or filled()".format(name)
        )
    if is_dask(value):
        raise TypeError("{} is a Dask collection, which only reduce() and histogram() take: compute it".format(name))
    if isinstance(value, Result):
        raise TypeError("{} is a whole result: pass one of its fields ({})".format(name, ", ".join(vars(value))))
    if isinstance(value, (str, bytes)) or value is None:
        raise TypeError("{} must be an array, not {!r:.40}".format(name, value))
    return np.asarray(value)


def readable_type(dtype: DType, name: str) -> DType:
    """The type in which the library can have these values, with none of them changed."""
    if dtype.kind == "b":
        return U8
    if dtype.kind not in "uif" or dtype.itemsize > 8:
        raise unsupported(name, dtype)
    return F32 if dtype.char == "e" else np.dtype(dtype.kind + str(dtype.itemsize))


def host_view(array: NDArray) -> View:
    return View(address_of(array), array.dtype, array.shape, array.strides, c.JETSUM_LOCATION_HOST, array)


def doubles(value: Any, name: str) -> NDArray:
    """A packed copy, for numbers that C takes by pointer."""
    array = as_ndarray(value, name)
    readable_type(array.dtype, name)
    return np.array(array, np.float64, order="C")


def vector_of_doubles(value: Any, name: str) -> NDArray:
    array = doubles(value, name)
    if array.ndim != 1:
        raise ValueError("{} must be 1-D, but its shape is {}".format(name, array.shape))
    return array


def pointer_to(array: NDArray) -> Any:
    """The array must be kept alive separately."""
    return ctypes.POINTER(ctypes.c_double).from_buffer_copy(ctypes.c_void_p(address_of(array)))


def cuda_view(value: Any, interface: Dict[str, Any], name: str) -> Tuple[View, Optional[int]]:
    """Also gives the CUDA stream on which the array may still be in use."""
    dtype = np.dtype(interface["typestr"])
    dtype = U8 if dtype.kind == "b" else dtype
    if dtype not in DTYPE_CODES:
        raise unsupported(name, dtype, " on the GPU")
    if interface.get("mask") is not None:
        raise TypeError("{} has a mask, which would be lost: pass its data, with where=".format(name))
    strides = interface.get("strides")
    shape = tuple(map(int, interface["shape"]))
    view = View(
        interface["data"][0] or 0, dtype, shape, tuple(strides) if strides else None, c.JETSUM_LOCATION_CUDA, value
    )

    # PyTorch names no stream, and its work is on the current one.
    torch = sys.modules.get("torch")
    if interface.get("stream") is None and torch is not None and isinstance(value, torch.Tensor):
        return view, torch.cuda.current_stream(value.device).cuda_stream
    stream = interface.get("stream", DEFAULT_CUDA_STREAM)
    return view, None if stream is None else cuda_stream_handle(stream)


def cuda_stream_handle(stream: Any) -> int:
    """Of a CuPy or PyTorch stream, or a CUstream as a number."""
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise TypeError("a CUDA stream must be CuPy's, PyTorch's or a handle, not {!r}".format(stream))
    return DEFAULT_CUDA_STREAM if handle == 1 else handle  # CU_STREAM_LEGACY is another name for it


def gpu_of(value: Any) -> Optional[int]:
    """The ordinal of the GPU that a CuPy or PyTorch array is on."""
    device = getattr(value, "device", None)
    ordinal = getattr(device, "id", getattr(device, "index", None))
    return ordinal if isinstance(ordinal, int) else None
