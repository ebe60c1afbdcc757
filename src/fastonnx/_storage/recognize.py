"""Says what a file is when it is not an ONNX model."""

import codecs

HEAD_BYTES = 512

_LFS = b"version https://git-lfs.github.com/spec/"
_DECOMPRESS = "Decompress it first."
_EXPORT = "Export the model to ONNX first."
_SIGNATURES = {
    _LFS: ("a Git LFS pointer", "Fetch the real file with `git lfs pull`."),
    b"/annex/objects/": ("a git-annex pointer", "Fetch the real file with `git annex get`."),
    b"PK\x03\x04": ("a zip archive", "Extract the model, or, if this is a PyTorch or Keras checkpoint, export it."),
    b"\x1f\x8b": ("a gzip file", _DECOMPRESS),
    b"\xfd7zXZ\x00": ("an xz file", _DECOMPRESS),
    b"\x28\xb5\x2f\xfd": ("a Zstandard file", _DECOMPRESS),
    b"BZh9": ("a bzip2 file", _DECOMPRESS),
    b"GGUF": ("a GGUF file", _EXPORT),
    b"\x89HDF": ("an HDF5 file", _EXPORT),
    b"\x93NUMPY": ("a NumPy array", "Read it with numpy.load."),
    **dict.fromkeys((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"), ("a Python pickle", _EXPORT)),
}
_IDENTIFIERS = {  # of FlatBuffers, after a four-byte offset
    b"ORTM": ("in ONNX Runtime's own format", "Use the .onnx file that it was made from."),
    b"TFL3": ("a TensorFlow Lite model", _EXPORT),
}
_PAGE = "The download gave a web page: check the link and your sign-in."


def describe_wrong_file(head: bytes, size: int) -> str | None:
    """What to say after the name of a file of `size` bytes that starts with `head`, if its kind is known."""
    if size == 0:
        return "is empty (0 bytes). It may be a download or a save that failed."
    found = _binary_kind(head) or _text_kind(head)
    return found and f"is {found[0]} ({size:,} bytes), not the model. {found[1]}"


def describe_placeholder(head: bytes, size: int) -> str | None:
    """The same, but only for what stands in the place of a file of any format that was not fetched."""
    return describe_wrong_file(head, size) if size == 0 or head.startswith(_LFS) or _is_html(head) else None


def describe_wrong_text(head: bytes, size: int) -> str | None:
    """The same, for a file that should be in one of the text formats."""
    if head.startswith(b"\x08"):  # The tag of `ir_version`.
        return 'is binary, but its name or the format given calls for text. Name it .onnx or pass format="protobuf".'
    return describe_wrong_file(head, size) if head and _binary_kind(head) else describe_placeholder(head, size)


def wide_encoding(head: bytes) -> str | None:
    """`UTF-16` or `UTF-32`, if text starts with the mark of that encoding or with ASCII characters in it."""
    zeros = bytes(byte == 0 for byte in head[:4])
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)) or zeros in (b"\0\1\1\1", b"\1\1\1\0"):
        return "UTF-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or zeros in (b"\0\1\0\1", b"\1\0\1\0"):
        return "UTF-16"
    return None


def _binary_kind(head: bytes) -> tuple[str, str] | None:
    if head[4:9] == b"\0\0\0\0{":  # The length of the JSON header in 64 bits, then the header.
        return "a safetensors file", f"It holds weights but no graph. {_EXPORT}"
    if not head.strip(b"\0"):
        return "a file that starts with zeros", "A download or a copy may have stopped early."
    if head[257:262] == b"ustar":
        return "a tar archive", "Extract the model first."
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            return kind
    return _IDENTIFIERS.get(head[4:8])


def _text_kind(head: bytes) -> tuple[str, str] | None:
    text = _text_start(head)
    if _is_html(head):
        return "an HTML page", _PAGE
    if head.startswith(codecs.BOM_UTF16_LE):
        return "UTF-16 text", "PowerShell's `>` does that to binary output: give the command a file to write instead."
    if text.startswith(b"<?xml"):
        return "an XML document", _PAGE
    if text.startswith(b"{"):
        return "JSON text", 'If it is a model, name it .json or pass format="json".'
    if text.startswith(b"ir_version:"):
        return "in protobuf's text format", 'Name it .textproto or pass format="textproto".'
    if text.startswith(b"<") and b"ir_version" in text:
        return "in the ONNX text syntax", 'Name it .onnxtxt or pass format="onnxtxt".'
    return None


def _is_html(head: bytes) -> bool:
    return _text_start(head).startswith((b"<!doctype html", b"<html", b"<head", b"<body", b"<!--"))


def _text_start(head: bytes) -> bytes:
    return head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
