"""Time Pillow with scikit-image's HOG and LBP on every core.

Reads a JSON list of paths on standard input, and prints the seconds of the best
of three passes. Imports and starting the workers are not timed. Pillow decodes
brightness alone, at the least size that will do, and both descriptors run on
images no larger than hushknn's photo features use.
"""

import json
import multiprocessing
import os
import sys
import time

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageOps
from skimage.feature import hog, local_binary_pattern

HOG_SIDE = 128
LBP_SIDE = 192


def open_image(path: str) -> Image.Image:
    if not path.endswith(".dcm"):
        return Image.open(path)
    import pydicom

    pixels = pydicom.dcmread(path).pixel_array
    low, high = pixels.min(), pixels.max()
    return Image.fromarray(((pixels - low) * np.float32(255 / (high - low))).astype(np.uint8))


def describe(path: str) -> npt.NDArray[np.float32]:
    with open_image(path) as image:
        scale = LBP_SIDE / max(image.size)
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        image.draft("L", size)
        grey = ImageOps.exif_transpose(image.convert("L").resize(size, Image.Resampling.BOX))
    square = np.asarray(grey.resize((HOG_SIDE, HOG_SIDE), Image.Resampling.BOX))
    gradients = hog(square, orientations=9, pixels_per_cell=(8, 8), cells_per_block=(2, 2))
    patterns = local_binary_pattern(np.asarray(grey), 8, 1, "nri_uniform").astype(np.intp)
    return np.asarray(np.concatenate([gradients, np.bincount(patterns.ravel(), minlength=59)]), dtype=np.float32)


def main() -> None:
    paths: list[str] = json.load(sys.stdin)
    passes = []
    with multiprocessing.Pool(int(sys.argv[1]) if len(sys.argv) > 1 else os.cpu_count()) as pool:
        for _ in range(3):
            start = time.perf_counter()
            pool.map(describe, paths)
            passes.append(time.perf_counter() - start)
    print(min(passes))


if __name__ == "__main__":
    main()
