"""glibc's allocator, set up for networks. Other systems' are left alone."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_MEGABYTE = 2**20
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    """Or each layer's tensors go back to the kernel, and the next layer faults them in."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)  # its highest
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 256 * _MEGABYTE)


def release_freed_memory() -> None:
    """Freed tensors leave holes between small objects, and the heap would grow round them."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
