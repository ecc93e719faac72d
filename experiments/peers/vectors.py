"""Reads vector files for the peers."""

import numpy as np
import numpy.typing as npt

Vectors = npt.NDArray[np.float32]


def read_fvecs(path: str) -> Vectors:
    values = np.fromfile(path, dtype=np.float32)
    columns = int(values[:1].view(np.int32)[0])
    return np.ascontiguousarray(values.reshape(-1, columns + 1)[:, 1:])
