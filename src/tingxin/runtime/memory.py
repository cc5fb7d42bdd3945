"""The C library's allocator, set up for networks."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_MEGABYTE = 2**20


def reuse_freed_memory() -> None:
    """glibc hands each layer's tensors back to the kernel, and the next layer faults them in."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)  # its highest
        mallopt(_M_TRIM_THRESHOLD, 256 * _MEGABYTE)
