"""A store that lets a test act at any one of its operations."""

import threading


class Killed(BaseException):
    """The process is gone: nothing catches this, and no later operation of its lands."""


class FaultyStore:
    """`fault` is given the operation at that count, and may carry it out or not. Heartbeats are not counted."""

    def __init__(self, store, at, fault, watch=lambda: None, counts=lambda kind: True):
        self.root, self.reached, self.dead = store.root, False, False
        self._store, self._left, self._fault, self._watch = store, at, fault, watch
        self._counts = counts
        self._turn = threading.Lock()

    def get(self, *arguments):
        return self._operate("get", lambda: self._store.get(*arguments))

    def put(self, *arguments):
        return self._operate("put", lambda: self._store.put(*arguments))

    def sizes(self, *arguments):
        return self._operate("sizes", lambda: self._store.sizes(*arguments))

    def delete(self, names):
        for name in names:  # a batch is not atomic
            self._operate("delete", lambda name=name: self._store.delete([name]))

    def _operate(self, kind, operation):
        with self._turn:
            if self.dead:
                raise Killed
            self._left -= self._counts(kind)
            try:
                if self._left != -1 or self.reached:
                    return operation()
                self.reached = True
                return self._fault(operation)
            except Killed:
                self.dead = True
                raise
            finally:
                self._watch()


def kill(operation):
    raise Killed


def is_write(kind):
    """A kill at a read leaves the same state as a kill at the next write."""
    return kind in ("put", "delete")
