"""Turns a Markdown answer, as it streams, into sentences that can be read aloud."""

import re

from markdown_it import MarkdownIt

CODE_NOTE = "I have left out some code."

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_LINE_MARKS = re.compile(r"^(?:\s*(?:>|#{1,6}\s|[-*+•]\s|\d+[.)]\s|\[[ xX]\]\s))*")
_END = re.compile(r"[.!?…]+[\"'”’)*_~]*\s+(?=\S)|[。！？]")
_ABBREVIATION = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e|[A-Z])|^[\s>#*]*\d+)$")
_ADDRESS = re.compile(r"https?://(?:www\.)?([\w-]+(?:\.[\w-]+)*)(?:\S*[\w/])?")
_SPEAKABLE_CODE = re.compile(r"[\w ./:+#-]{1,40}(?:\(\))?")
_SILENT_SIGNS = re.compile(r"\*+(?=\S)|(?<=\S)\*+|~~|[_`\x00-\x1f\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]")
_LONGEST = 400
"""Characters. Text with no full stop is cut at a space, or nothing would be said until its end."""


class SentenceSplitter:
    def __init__(self) -> None:
        self._line = ""
        self._is_line_begun = False
        self._fence = ""
        self._follows_blank = True
        self._is_in_list = False
        self._has_noted_code = False

    def feed(self, piece: str) -> list[str]:
        """Return the sentences that `piece` completes."""
        *lines, self._line = (self._line + piece).split("\n")
        sentences = [sentence for line in lines for sentence in self._whole_line(line)]
        if self._is_line_begun or not self._is_code(self._line):
            done, self._line = _split(self._line)
            sentences += self._spoken(done)
        return sentences

    def finish(self) -> list[str]:
        return self.feed("\n")

    def _whole_line(self, line: str) -> list[str]:
        if self._is_line_begun or not self._is_code(line):
            done, rest = _split(line)
            sentences = self._spoken([*done, rest])
            self._is_line_begun, self._follows_blank = False, not (self._is_line_begun or line.strip())
            return sentences
        if fence := _FENCE.match(line):
            if not self._fence:
                self._fence = fence[1]
            elif fence[1].startswith(self._fence) and not line[fence.end() :].strip():
                self._fence = ""
        is_first, self._has_noted_code = not self._has_noted_code, True
        return [CODE_NOTE] if is_first else []

    def _is_code(self, line: str) -> bool:
        is_indented = line.startswith(("    ", "\t")) and bool(line.strip())
        return bool(self._fence or _FENCE.match(line)) or (
            is_indented and self._follows_blank and not self._is_in_list
        )

    def _spoken(self, sentences: list[str]) -> list[str]:
        spoken = []
        for sentence in filter(str.strip, sentences):
            if not self._is_line_begun:
                is_nested = self._is_in_list and sentence[0].isspace()
                self._is_in_list = is_nested or bool(_LIST_ITEM.match(sentence))
                sentence = _LINE_MARKS.sub("", sentence)
            self._is_line_begun = True
            spoken.append(_plain(sentence))
        return [sentence for sentence in spoken if re.search(r"\w", sentence)]


def _split(text: str) -> tuple[list[str], str]:
    """Return the whole sentences, and the rest."""
    done, start = [], 0
    for end in _END.finditer(text):
        sentence = text[start : end.start()]
        is_open = sentence.count("`") % 2 or sentence.count("[") > sentence.count("]")
        if not is_open and not (end[0][0] == "." and _ABBREVIATION.search(sentence)):
            done.append(text[start : end.end()])
            start = end.end()
    while len(text) - start > _LONGEST:
        cut = text.rfind(" ", start + 1, start + _LONGEST) + 1 or start + _LONGEST
        done.append(text[start:cut])
        start = cut
    return done, text[start:]


def _plain(markdown: str) -> str:
    parts = []
    for token in _MARKDOWN.parseInline(markdown)[0].children or ():
        if token.type == "code_inline":
            is_name = _SPEAKABLE_CODE.fullmatch(token.content)
            parts.append(token.content.removesuffix("()") if is_name else "some code")
        elif token.type in ("text", "image"):
            parts.append(token.content)
    text = _SILENT_SIGNS.sub(" ", _ADDRESS.sub(r"\1", "".join(parts)))
    cells = (" ".join(cell.split()) for cell in text.split("|"))
    return ", ".join(filter(None, cells))
