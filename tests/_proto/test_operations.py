"""Random sequences of operations, each applied to our messages and to protobuf's."""

import copy
import pickle

from google.protobuf.descriptor import FieldDescriptor
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from support.wire import DESCRIPTORS, class_pair, contents, delimited, integer

LARGE = 5000  # past the size at which payloads are shared
GOOD_VALUES = {
    FieldDescriptor.TYPE_INT32: [0, 1, -1, 300, 2**31 - 1, -(2**31)],
    FieldDescriptor.TYPE_INT64: [0, 1, -1, 2**40, 2**63 - 1, -(2**63)],
    FieldDescriptor.TYPE_UINT64: [0, 1, 2**63, 2**64 - 1],
    FieldDescriptor.TYPE_ENUM: [0, 1],
    FieldDescriptor.TYPE_FLOAT: [0.0, -0.0, 0.1, 3, 1e-50, 1e300, float("-inf")],
    FieldDescriptor.TYPE_DOUBLE: [0.0, -0.0, 0.1, 3, 1e300],
    FieldDescriptor.TYPE_STRING: ["", "a", "é模", b"b", "x" * 200, "y" * LARGE],
    FieldDescriptor.TYPE_BYTES: [b"", b"\xff\0", b"z" * LARGE],
}
ANY_VALUES = [None, 1.5, "text", b"\xff", 2**64, -(2**63) - 1, 99, [1]]
MOST_BYTES = 200_000


class BothLibraries(RuleBasedStateMachine):
    """Holds pairs of equal messages: roots, live children, unset children and removed ones."""

    @initialize(descriptor=st.sampled_from(DESCRIPTORS), random=st.randoms(use_true_random=True))
    def start(self, descriptor, random):
        self.random = random
        self.pairs = [[cls() for cls in class_pair(descriptor)]]

    def pick(self, wanted=lambda field: True):
        """A pair and one of its fields that suits `wanted`, or None for the field."""
        pair = self.random.choice(self.pairs)
        fields = [field for field in pair[1].DESCRIPTOR.fields if wanted(field)]
        return pair, self.random.choice(fields) if fields else None

    def source(self, descriptor):
        """A pair of the given type that is part of no held message: protobuf crashes on a copy into a descendant."""
        held = [pair for pair in self.pairs if pair[1].DESCRIPTOR is descriptor and pair[1].ByteSize() < MOST_BYTES]
        return [copy.deepcopy(m) for m in self.random.choice(held)] if held else [c() for c in class_pair(descriptor)]

    def value(self, field):
        return self.random.choice(GOOD_VALUES[field.type])

    @rule()
    def assign(self):
        pair, field = self.pick(lambda field: not field.is_repeated and not field.message_type)
        if field:
            value = self.value(field)
            for message in pair:
                setattr(message, field.name, value)

    @rule(value=st.sampled_from(ANY_VALUES))
    def assign_anything(self, value):
        pair, field = self.pick()
        for message in pair:
            message.SetInParent()  # protobuf does this even when it refuses the value
        same_outcome(pair, lambda message: setattr(message, field.name, value))

    @rule()
    def descend(self):
        for _ in range(3):
            pair, field = self.pick(lambda field: field.message_type)
            if field and not field.is_repeated:
                self.pairs.append([getattr(message, field.name) for message in pair])
            elif field and len(getattr(pair[1], field.name)) and self.random.random() < 0.7:
                index = self.random.randrange(len(getattr(pair[1], field.name)))
                self.pairs.append([getattr(message, field.name)[index] for message in pair])
            elif field:
                self.pairs.append([getattr(message, field.name).add() for message in pair])

    @rule(method=st.sampled_from(["append", "extend", "insert"]), index=st.integers(-3, 3))
    def grow(self, method, index):
        pair, field = self.pick(lambda field: field.is_repeated)
        if field:
            values = self.source(field.message_type) if field.message_type else [self.value(field)] * 2
            for message, value in zip(pair, values, strict=True):
                arguments = {"append": [value], "extend": [[value, value]], "insert": [index, value]}[method]
                getattr(getattr(message, field.name), method)(*arguments)

    @rule(method=st.sampled_from(["pop", "remove", "reverse", "sort", "del", "del slice", "set", "set slice"]))
    def rearrange(self, method):
        pair, _ = self.pick()
        fields = [field for field, _ in pair[1].ListFields() if field.is_repeated]
        if not fields:
            return
        field = self.random.choice(fields)
        index = self.random.randrange(len(getattr(pair[1], field.name)))
        step = self.random.choice([1, 2, -1])
        value = None if field.message_type else self.value(field)
        operation = {
            "pop": lambda items: items.pop(index) and None,
            "remove": lambda items: items.remove(items[index]),
            "reverse": lambda items: items.reverse(),
            "sort": lambda items: items.sort(key=lambda item: item.ByteSize() if field.message_type else str(item)),
            "del": lambda items: items.__delitem__(index),
            "del slice": lambda items: items.__delitem__(slice(index, None, step)),
            "set": lambda items: items.__setitem__(index, value),
            "set slice": lambda items: items.__setitem__(slice(index, index + 1), [value, value]),
        }[method]
        same_outcome(pair, lambda message: operation(getattr(message, field.name)) and None)

    @rule()
    def clear_field(self):
        pair, field = self.pick()
        name, oneof = field.name, field.containing_oneof
        # Clearing a member that is read but unset makes protobuf drop the one that is set.
        if oneof and (pair[1].WhichOneof(oneof.name) not in (None, name) or self.random.random() < 0.5):
            name = oneof.name
        for message in pair:
            message.ClearField(name)

    @rule(method=st.sampled_from(["Clear", "SetInParent", "DiscardUnknownFields"]))
    def call(self, method):
        for message in self.pick()[0]:
            getattr(message, method)()

    @rule(method=st.sampled_from(["CopyFrom", "MergeFrom"]))
    def copy_in(self, method):
        pair, _ = self.pick()
        for message, source in zip(pair, self.source(pair[1].DESCRIPTOR), strict=True):
            getattr(message, method)(source)

    @rule(method=st.sampled_from(["ParseFromString", "MergeFromString"]), unknown=st.booleans())
    def parse_in(self, method, unknown):
        pair, _ = self.pick()
        encoded = self.source(pair[1].DESCRIPTOR)[1].SerializeToString()
        encoded += (integer(99, 7) + delimited(100, b"later")) * unknown
        same_outcome(pair, lambda message: getattr(message, method)(encoded))

    @rule(duplicate=st.sampled_from([copy.copy, copy.deepcopy, lambda m: type(m).FromString(m.SerializeToString())]))
    def duplicate(self, duplicate):
        self.pairs.append([duplicate(message) for message in self.pick()[0]])

    @rule()
    def read_everything(self):
        ours, theirs = self.pick()[0]
        assert contents(ours) == contents(theirs)
        assert pickle.loads(pickle.dumps(ours)) == ours
        for name in [*theirs.DESCRIPTOR.fields_by_name, *theirs.DESCRIPTOR.oneofs_by_name, "missing"]:
            same_outcome((ours, theirs), lambda message, name=name: message.HasField(name))
            same_outcome((ours, theirs), lambda message, name=name: message.WhichOneof(name))

    @rule()
    def compare(self):
        first, second = self.pick()[0], self.pick()[0]
        assert (first[0] == second[0]) == (first[1] == second[1])

    @invariant()
    def encodings_agree(self):
        for ours, theirs in self.pairs:
            encoded = theirs.SerializeToString()
            assert ours.SerializeToString() == encoded
            assert ours.ByteSize() == len(encoded)


def same_outcome(pair, operation):
    outcomes = []
    for message in pair:
        try:
            outcomes.append(operation(message))
        except (TypeError, ValueError, AttributeError, IndexError) as error:
            outcomes.append(type(error))
    assert outcomes[0] == outcomes[1]


TestRandomOperations = BothLibraries.TestCase
TestRandomOperations.settings = settings(max_examples=150, stateful_step_count=80, phases=[Phase.generate])
