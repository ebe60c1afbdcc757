"""Every limit on input, in one place. docs/limits.md lists them for users."""

# Messages inside messages, as in protobuf's parsers.
MAX_NESTING = 100

# The largest file that protobuf, and so every runtime, can parse. Larger models need external data.
MAX_PROTOBUF_BYTES = 2**31 - 1

# Local functions calling local functions.
MAX_CALL_DEPTH = 100

# Nodes that inlining may add to a model. A few small functions that call each other twice expand exponentially.
MAX_INLINED_NODES = 5_000_000
