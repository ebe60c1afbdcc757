"""Every limit on input, in one place. docs/limits.md lists them for users."""

# Messages inside messages, as in protobuf's parsers.
MAX_NESTING = 100

# The largest file that protobuf, and so every runtime, can parse. Larger models need external data.
MAX_PROTOBUF_BYTES = 2**31 - 1

# Local functions calling local functions.
MAX_CALL_DEPTH = 100

# Nodes that inlining may add to a model. A few small functions that call each other twice expand exponentially.
MAX_INLINED_NODES = 5_000_000

# Names, numbers and operations in one symbolic dimension. A larger formula becomes an unknown size.
MAX_EXPRESSION_SIZE = 200

# Operands of one `min` or `max` in a symbolic dimension. With more, the size is unknown.
MAX_EXTREMUM_OPERANDS = 12

# Elements of a tensor whose contents shape inference follows: integers and booleans, then floats.
MAX_VALUE_ELEMENTS = 1024
MAX_FLOAT_VALUE_ELEMENTS = 16

# Members of a sequence whose types shape inference keeps one by one. Each node that touches the sequence pays for all.
MAX_SEQUENCE_MEMBERS = 128

# Dimensions of a tensor whose values are read, as in numpy.
MAX_ARRAY_RANK = 64

# Dimensions of a tensor that shape inference follows. The shape of one with more is unknown.
MAX_RANK = 256

# Messages inside messages that can be copied, compared or serialised. It keeps the C stack from overflowing.
MAX_NESTING_IN_MEMORY = 2000

# The same in the plain build, where each level takes four of the 1,000 frames that Python allows.
MAX_NESTING_UNCOMPILED = 150

# Times that `load` starts again because a save replaced the model while its data was being read.
MAX_LOAD_ATTEMPTS = 100

# Nodes that shape inference visits in calls made by other functions. Further calls are inferred without their shapes,
# and past twice as many not at all.
MAX_NESTED_CALL_NODES = 200_000

# Loops around a loop whose carried shapes are still followed, and passes over its body before they are given up.
MAX_LOOP_NESTING = 3
MAX_LOOP_PASSES = 4

# Nodes that `profile` lists for calls of local functions. Past it, no call is entered and each is named as uncosted.
MAX_PROFILED_CALL_NODES = 500_000

# Terms in the live memory at one node, and formulas that can each be its peak. Past either, the peak is an upper bound.
MAX_MEMORY_TERMS = 100
MAX_PEAK_FORMULAS = 32

# Rewrites of a rewrite's result that use up no node of the original graph. Past it, the rules are taken to be a cycle.
MAX_REWRITE_DEPTH = 1000

# Bytes that the optimiser reads to fold one node or change one weight, and those of a result that it keeps in memory.
MAX_FOLDED_BYTES = 2**26
MAX_HELD_FOLD_BYTES = 2**16

# Times that the optimiser takes all its rules. Only a user's rule that undoes one of ours comes near it.
MAX_OPTIMIZER_ROUNDS = 50

# Levels of a module's path that a profile keeps apart.
MAX_MODULE_DEPTH = 16

# Parts of a block in an outline, constants and shape arithmetic aside. More are put in groups.
MAX_BLOCK_PARTS = 64

# Elements of one input that `compare` makes up, and choices of sizes that it checks by shape inference.
MAX_GENERATED_ELEMENTS = 2**28
MAX_SIZE_TRIALS = 200

# Values and weights of one model that `compare` takes on at a time when it locates a drift.
MAX_LOCATE_STEP_BYTES = 2**27

# Trips of one run of a loop whose inner values `compare` keeps when it locates a drift.
MAX_LOCATE_TRIPS = 100

# One run on seeded inputs of a model that has a Loop.
MAX_SEEDED_LOOP_SECONDS = 60

# Weights that share a scale when `compress` is given a block size. Runtimes allocate whole blocks.
MAX_BLOCK_SIZE = 65_536

# The weights and statistics of the nodes that calibration runs together. One node may need more.
MAX_STRETCH_BYTES = 192 * 2**20

# A model that `compress` runs in ONNX Runtime, which holds about twice its weights. The evaluator streams larger ones.
MAX_VERIFIED_IN_RUNTIME_BYTES = 512 * 2**20

# Weights of a model that the evaluator keeps in memory. Those of a larger one are read anew for each use.
MAX_KEPT_WEIGHT_BYTES = 768 * 2**20

# Memory that each thread of the evaluator keeps for later values while nothing uses it.
MAX_IDLE_BUFFER_BYTES = 2**26

# Threads that share one of the evaluator's compiled loops. Memory is too slow to feed more.
MAX_EVALUATOR_THREADS = 8
