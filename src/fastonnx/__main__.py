"""`python -m fastonnx`."""

import sys

from fastonnx.cli import main

if __name__ == "__main__":
    sys.exit(main())
