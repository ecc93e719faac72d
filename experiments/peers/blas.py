"""OpenBLAS picks its kernels as it loads, and falls back to slow ones on a CPU that is newer than itself."""

import os
import sys
from pathlib import Path


def use_fastest_kernels(avx512: bool = True) -> None:
    """Starts this program again with the kernels named, unless they are already. Its children inherit the choice."""
    cpu = Path("/proc/cpuinfo")
    features = cpu.read_text() if cpu.exists() else ""
    core = "SkylakeX" if avx512 and "avx512f" in features else "Haswell"
    if "avx2" in features and os.environ.get("OPENBLAS_CORETYPE") != core:
        os.environ["OPENBLAS_CORETYPE"] = core
        os.environ.pop("OPENBLAS_L2_SIZE", None)
        os.execv(sys.executable, [sys.executable, *sys.argv])
