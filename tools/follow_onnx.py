"""Regenerates everything that is taken from the installed onnx. Run it after upgrading onnx, then run the tests."""

import runpy
from pathlib import Path

if __name__ == "__main__":
    for generator in sorted(Path(__file__).parent.glob("generate_*.py")):
        print(f"running {generator.name}")
        runpy.run_path(str(generator), run_name="__main__")
