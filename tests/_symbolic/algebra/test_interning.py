from concurrent.futures import ThreadPoolExecutor

from fastonnx._symbolic.algebra.interning import Interner


class Thing:
    pass


def test_an_object_is_kept_only_while_it_lives():
    interner, first, second = Interner(), Thing(), Thing()
    assert interner.setdefault("key", first) is first
    assert interner.setdefault("key", second) is first
    del first
    assert interner.get("key") is None
    assert interner.setdefault("key", second) is second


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
