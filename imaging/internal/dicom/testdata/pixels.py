"""Print, as JSON, the first frame of each sample image that pydicom ships and can decode.

"stored" holds the samples, channel by channel. "shown" holds the brightness that a viewer shows.
"""

import json
import pathlib
import warnings
from typing import Any

import numpy as np
import pydicom
from pydicom.pixel_data_handlers.util import apply_modality_lut, apply_windowing


def first_frame(path: pathlib.Path) -> dict[str, Any]:
    data = pydicom.dcmread(path)
    pixels = data.pixel_array
    if int(data.get("NumberOfFrames", 1)) > 1:
        pixels = pixels[0]
    stored = np.moveaxis(np.atleast_3d(pixels), 2, 0).astype(np.int64) % 2**16
    frame = {"path": str(path), "lossy": data.file_meta.TransferSyntaxUID == "1.2.840.10008.1.2.4.50",
             "stored": stored.reshape(len(stored), -1).tolist()}
    if data.PhotometricInterpretation == "MONOCHROME2" and data.BitsAllocated == 16:
        shown = apply_windowing(apply_modality_lut(pixels, data), data).astype(float)
        low, high = shown.min(), shown.max()
        if "WindowCenter" in data:
            low, high = apply_windowing(np.array([-1e9, 1e9]), data)
        frame["shown"] = ((shown - low) / (high - low) * 255).ravel().tolist()
    return frame


def main() -> None:
    warnings.simplefilter("ignore")
    frames = []
    for path in sorted((pathlib.Path(pydicom.__file__).parent / "data" / "test_files").glob("*.dcm")):
        try:
            frames.append(first_frame(path))
        except Exception:  # no image, or no decoder for it
            continue
    print(json.dumps(frames))


if __name__ == "__main__":
    main()
