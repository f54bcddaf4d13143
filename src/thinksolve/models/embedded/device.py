"""Loading prepared weights on the GPU if one works, and otherwise on the CPU."""

import ctypes
import logging
import platform
from pathlib import Path
from typing import Any

import ctranslate2
import torch

log = logging.getLogger(__name__)

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_MIB = 2**20


def load_generator(weights: Path, any_token: list[str]) -> Any:
    if ctranslate2.get_cuda_device_count():
        try:
            generator = ctranslate2.Generator(str(weights), device="cuda")
            # Missing CUDA libraries show only at the first use.
            generator.generate_batch([any_token], max_length=2)
            return generator
        except (RuntimeError, ValueError) as error:
            log.warning("The GPU cannot be used (%s), so the model runs on the CPU.", error)
    _reuse_freed_memory()
    # torch counts the physical cores and obeys OMP_NUM_THREADS; the engine would take four.
    return ctranslate2.Generator(str(weights), device="cpu", intra_threads=torch.get_num_threads())


def _reuse_freed_memory() -> None:
    """The engine reallocates its attention cache at every token.

    By default glibc hands such blocks back to the kernel, and a batch then spends half its time
    in page faults.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
        libc.mallopt(_M_TOP_PAD, 64 * _MIB)
        libc.mallopt(_M_TRIM_THRESHOLD, 1024 * _MIB)
