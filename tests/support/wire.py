"""Encoded fields written by hand, and random messages, for tests of the codec."""

import functools

import onnx

import fastonnx


def varint(number):
    number %= 2**64
    groups = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 128 for group in groups[:-1]] + groups[-1:])


def integer(number, value):
    return varint(number << 3) + varint(value)


def delimited(number, *parts):
    payload = b"".join(parts)
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def group(number, *parts):
    return varint(number << 3 | 3) + b"".join(parts) + varint(number << 3 | 4)


def _with_nested(descriptors):
    for descriptor in descriptors:
        yield descriptor
        yield from _with_nested(descriptor.nested_types)


_FILES = [cls.DESCRIPTOR.file for cls in (onnx.ModelProto, onnx.OperatorSetProto, onnx.MapProto)]
DESCRIPTORS = list(_with_nested(descriptor for file in _FILES for descriptor in file.message_types_by_name.values()))


def class_pair(descriptor):
    """fastonnx's class and onnx's for one of onnx's descriptors."""
    return functools.reduce(getattr, descriptor.full_name.split(".")[1:], fastonnx), descriptor._concrete_class


def contents(message):
    """Everything in a message of either library, read field by field, as plain values."""
    return [
        (field.name, [_plain(field, item) for item in (value if field.is_repeated else [value])])
        for field, value in message.ListFields()
    ]


def _plain(field, value):
    return contents(value) if field.message_type else repr(value)
