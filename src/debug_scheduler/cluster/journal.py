"""Records how to undo changes, for as long as a checkpoint is open."""

from collections.abc import Callable

Undo = Callable[[], object]


class Journal:
    def __init__(self) -> None:
        self._entries: list[Undo] = []
        self.is_open = False

    def add(self, undo: Undo) -> None:
        if self.is_open:
            self._entries.append(undo)

    def checkpoint(self, restore: Undo) -> Undo:
        """Returns a function that undoes all that is added from now on, latest first, and then `restore`s.

        Undoing also ends the checkpoints that came after this one.
        """
        entries, mark = self._entries, len(self._entries)
        entries.append(restore)
        self.is_open = True

        def undo() -> None:
            if len(entries) > mark and entries[mark] is restore:
                self.is_open = False
                while len(entries) > mark:
                    entries.pop()()
                self.is_open = bool(entries)

        return undo
