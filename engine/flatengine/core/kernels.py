"""The one door to numba: compile options, the disk cache, and the processor instructions that Python lacks.

`kernel` is called from Python; `subkernel` and `inlined` are called from kernels. None of them may allocate or
return an array, so callers pass outputs and scratch arrays in. That lets numba drop reference counting, which
otherwise costs more than the work in a small function.

The cache and the `_nrt` option use numba's private API, so pyproject.toml caps numba at the tested minor version.
"""

import hashlib
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, serialize, types
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.extending import intrinsic, register_jitable

from flatengine.core.errors import FileError
from flatengine.core.files import kernel_folder, whole_output
from flatengine.core.sources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CHECKSUM_BYTES = hashlib.sha256().digest_size

# Widens a narrow or unsigned element in a kernel. There it is a plain integer, and so it is for the type checker.
int64 = cast(Callable[[Any], int], np.int64)


class _Cache(caching.NullCache):
    """numba's own cache misses edits to a callee, compiles again when the program is moved or frozen, trusts a
    damaged file, and fails the run on a full disk. Here a file is a checksum of the source and the machine
    code, followed by that code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__
        self._name = function.__name__
        self._folder = kernel_folder() / self._module

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = repr((signature, codegen.magic_tuple(), numba.__version__, sys.version))
        return self._folder / f"{self._name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}"

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(source_digest(self._module) + code).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            content = self._path(signature, context.codegen()).read_bytes()
            checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == self._checksum(code):
                rtsys.initialize(context)  # all that machine code needs; the compiler takes ten times as long to load
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # an address in this process, such as a large global array's
            warnings.warn(f"{self._name} cannot be cached", stacklevel=1)
            return
        code = serialize.dumps(compiled._reduce())
        with suppress(OSError, FileError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with whole_output(self._path(signature, compiled.codegen), synced=False) as draft:
                draft.write_bytes(self._checksum(code) + code)


def kernel(function: Function) -> Function:
    """Compiled at its first call and cached on disk. It releases the GIL."""
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def subkernel(function: Function) -> Function:
    """Compiled into each kernel that calls it. Called from Python, it runs as plain Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A subkernel that is always inlined, for the small functions of inner loops."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` of a flat, contiguous array. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        number = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # to read, keep in every cache, as data

    return types.void(array, types.int64), generate


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    """The population count (popcount) of a 64-bit word."""
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def leading_zeros(_: Any, word: Any) -> Any:
    """64 for a word of zeros."""
    return types.int64(types.uint64), lambda context, builder, _, words: builder.ctlz(words[0], cgutils.false_bit)


@intrinsic
def swap_bytes(_: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, arguments: builder.bswap(arguments[0])


def _array(context: Any, builder: Any, signature: Any, arguments: Any, number: int) -> Any:
    return context.make_array(signature.args[number])(context, builder, arguments[number])


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any) -> Any:
    """Copy between contiguous slices of bytes, as many as both hold."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to, start = (_array(context, builder, signature, arguments, number) for number in (0, 1))
        size = builder.select(builder.icmp_signed("<", to.nitems, start.nitems), to.nitems, start.nitems)
        cgutils.raw_memcpy(builder, to.data, start.data, size, 1)

    return types.void(target, source), generate


@intrinsic
def find_byte(_: Any, text: Any, byte: Any) -> Any:
    """The first index of a byte in a contiguous slice, or -1."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, word = _array(context, builder, signature, arguments, 0), ir.IntType(64)
        function_type = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t, ir.IntType(32), word])
        memchr = cgutils.get_or_insert_function(builder.module, function_type, "memchr")
        found = builder.call(memchr, [array.data, arguments[1], array.nitems])
        index = builder.sub(builder.ptrtoint(found, word), builder.ptrtoint(array.data, word))
        return builder.select(cgutils.is_null(builder, found), word(-1), index)

    return types.int64(text, types.int32), generate
