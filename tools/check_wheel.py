"""Fails unless the installed fastonnx has every compiled module and works on a model. Usage: check_wheel.py MODEL

The build treats each extension as optional, so a compiler's error alone would give a slow wheel and no failure.
"""

import importlib
import sys
from importlib.machinery import ExtensionFileLoader
from pathlib import Path

import fastonnx
from fastonnx.cli import main

root = Path(fastonnx.__file__).parent
names = [".".join(types.relative_to(root.parent).with_suffix("").parts) for types in sorted(root.rglob("*.pxd"))]
plain = [name for name in names if not isinstance(importlib.import_module(name).__loader__, ExtensionFileLoader)]
if plain or not names:
    sys.exit(f"not compiled: {', '.join(plain) or 'any module'}")
for command in (["check", "--full"], ["inspect"], ["show"], ["run"]):
    if status := main([*command, sys.argv[1]]):
        sys.exit(status)
