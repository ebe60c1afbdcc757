"""Decoding images, and moving their pixels between axes."""

from __future__ import annotations

from io import BytesIO
from math import prod

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels._indexing import zero_of
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._sliding import each_tap, sliding

# The spec's. Pillow knows many more, and starts other programs for some.
_IMAGE_FORMATS = ("BMP", "JPEG", "JPEG2000", "TIFF", "PNG", "WEBP", "PPM")


@kernel("ImageDecoder")
def image_decoder(stream: Array, *, pixel_format: str = "RGB") -> Array:
    expect_choice("pixel_format", pixel_format, ("RGB", "BGR", "Grayscale"))
    try:
        from PIL import Image
    except ImportError:
        raise ImportError("ImageDecoder needs Pillow: pip install 'fastonnx[image]'") from None
    try:
        with Image.open(BytesIO(stream.tobytes()), formats=_IMAGE_FORMATS) as image:
            deep = image.mode.startswith("I")  # Pillow would clip 16 bits of grey, and not scale them.
            shallow = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if deep else image
            pixels = np.atleast_3d(np.asarray(shallow.convert("L" if pixel_format == "Grayscale" else "RGB")))
    except Image.DecompressionBombError as error:
        raise Contradiction("input-value", f"the image in {{0}} is too large: {error}") from None
    except (OSError, SyntaxError, ValueError):  # The spec asks for an empty image.
        return np.zeros((0, 0, 1 if pixel_format == "Grayscale" else 3), np.uint8)
    return pixels[..., ::-1] if pixel_format == "BGR" else pixels


@kernel("DepthToSpace")
def depth_to_space(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    expect_choice("mode", mode, ("DCR", "CRD"))
    batch, channels, height, width = x.shape
    depth = channels // blocksize**2
    if mode == "DCR":
        blocks = x.reshape(batch, blocksize, blocksize, depth, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(batch, depth, blocksize, blocksize, height, width).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(batch, depth, height * blocksize, width * blocksize)


@kernel("SpaceToDepth")
def space_to_depth(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    expect_choice("mode", mode, ("DCR", "CRD"))
    batch, channels, height, width = x.shape
    rows, columns = height // blocksize, width // blocksize
    blocks = x.reshape(batch, channels, rows, blocksize, columns, blocksize)
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return blocks.transpose(order).reshape(batch, channels * blocksize**2, rows, columns)


@kernel("Col2Im", widen=True)
def col2im(
    x: Array,
    image_shape: Array,
    block_shape: Array,
    *,
    dilations: tuple[int, ...] = (),
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    image, block = tuple(image_shape.tolist()), tuple(block_shape.tolist())
    slides = sliding(image, block, strides, dilations, pads, "NOTSET")
    batch, rows, _ = x.shape
    blocks = x.reshape(batch, rows // prod(block), *block, *[slide.count for slide in slides])
    y = np.full((*blocks.shape[:2], *image), zero_of(x.dtype))
    for tap, windows, pixels in each_tap(slides):
        y[pixels] += blocks[(slice(None), slice(None), *tap)][windows]
    return y
