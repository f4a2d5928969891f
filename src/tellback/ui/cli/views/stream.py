"""Wraps text that arrives in pieces. The terminal would break rows in the middle of words."""

from rich.cells import cell_len

# A longer run is an address, or a script without spaces. It is not held back.
_LONGEST_WORD = 30


class Wrapper:
    def __init__(self, width: int) -> None:
        self._width = width
        self._column = 0
        self._gap = ""
        self._word = ""

    def add(self, text: str) -> str:
        """What can be printed now. A word waits until it is whole."""
        ready = ""
        for character in text.replace("\t", "    "):
            if character == "\n":
                ready += self.end_line() + "\n"
            elif character == " ":
                ready += self._placed()
                self._gap += " "
            else:
                self._word += character
                if len(self._word) >= _LONGEST_WORD:
                    ready += self._placed()
        return ready

    def end_line(self) -> str:
        """What was still held back of this line."""
        rest = self._placed()
        self._column, self._gap = 0, ""
        return rest

    def _placed(self) -> str:
        if not self._word:
            return ""
        if self._column and self._gap and self._column + cell_len(self._gap + self._word) > self._width:
            text, self._column = f"\n{self._word}", cell_len(self._word)
        else:
            text = self._gap + self._word
            self._column = (self._column + cell_len(text) - 1) % self._width + 1
        self._gap = self._word = ""
        return text
