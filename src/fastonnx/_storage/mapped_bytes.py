"""What every kind of mapped file has in common."""

from fastonnx._wire import Buffer

# Touching one byte of a mapped file can map this much around it.
_FAULT_BYTES = 2 * 2**20


class Mapping(Buffer):
    """Mapped bytes whose pages can be given back, so that streaming through them takes constant memory.

    Asking for them raises `OSError` once something has written into the file.
    """

    def require_unchanged(self) -> None:
        raise NotImplementedError

    def view(self, start: int, stop: int) -> memoryview:
        self.require_unchanged()  # Touching a page past the end of the file would kill the process.
        return super().view(start, stop)

    def read(self, start: int, stop: int) -> bytes:
        contents = bytes(self.view(start, stop))
        self.require_unchanged()
        self.release(start, stop)
        return contents

    def release(self, start: int, stop: int) -> None:
        start -= start % _FAULT_BYTES
        stop = min(stop + -stop % _FAULT_BYTES, self.size)
        if start < stop:
            self.drop_pages(start, stop - start)

    def drop_pages(self, start: int, length: int) -> None:
        raise NotImplementedError
