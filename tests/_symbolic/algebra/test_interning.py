import weakref
from concurrent.futures import ThreadPoolExecutor

from fastonnx._symbolic.algebra.interning import Interner


class Thing:
    pass


def test_only_objects_that_something_else_holds_are_kept_for_long():
    interner, held = Interner(), Thing()
    assert interner.setdefault("held", held) is held
    assert interner.setdefault("held", Thing()) is held
    dropped = [weakref.ref(interner.setdefault(number, Thing())) for number in range(50_000)]
    assert sum(reference() is not None for reference in dropped) < 5_000
    assert interner.get(0) is None
    assert interner.get("held") is held


def test_threads_agree_while_dead_entries_are_dropped():
    interner = Interner()

    def intern_all(thread):
        kept = []
        for number in range(20_000):
            interner.setdefault((thread, number), Thing())
            kept.append(interner.setdefault(number, Thing()))
        return kept

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(intern_all, range(3))
    assert others == [first, first]
