"""Readers and writers of the text forms: ONNX's text syntax, textproto and JSON.

A reader turns text straight into the binary encoding. No message is built until the caller reads a field.
"""
