"""What a prompt or a reply says: whether it has substance, and its first words for a title or a recap."""

import math
import re

from tellback.core.text import space_out

ENOUGH_SUBSTANCE = 3

# Programs wrap what they add in tags such as <system_instruction>. No tag of HTML has these signs.
_WRAPPER = re.compile(r"\s*<([A-Za-z]+[_-][\w-]{1,40})(?: [^<>\n]{0,200})?>")
_SLASH_COMMAND = re.compile(r"(?:/[\w:-]+(?:\s+|$))+")
# Assent, glue and git's routine say nothing of what the work is.
_EMPTY_ENGLISH = """
a again ahead all also an and approved are be branch can commit commits continue could create
do done everything fine for go going good great hello hey hi i in is it just keep let lets lgtm looks make me
merge new next no now of ok okay on open please pr proceed pull push request s so sounds sure thank thanks
that the them then these this to too try up us we with yeah yep yes you
"""
_EMPTY_WORDS = frozenset(_EMPTY_ENGLISH.split())
# The same in Japanese, whose grammar is in hiragana, and in Chinese and Korean.
_EMPTY_SIGNS = re.compile(
    "コミット|プッシュ|マージ|プルリク|ブランチ|[\u3040-\u309f]|提交|推送|继续|谢谢|好的|커밋|푸시|계속|주세요"
)
_KATAKANA_WORD = re.compile("[\u30a1-\u30ff]{2,}")
_WORD = re.compile(r"[^\s/'’_-]+")
_LOOKED_AT = 2000
_LONGEST_WORD = 15

_LINK = re.compile(r"!?\[([^\[\]\n]{0,200})\]\([^()\s]{0,500}\)")
_LONG_ADDRESS = re.compile(r"https?://(?:[^\s/]+/){2,}([^\s/]+/[^\s/#?]+)[!-~]*")
_LINE_MARKS = re.compile(r"^[ \t]*(?:#{1,6} |> |[-*+] )|(?<!/)\*\*(?!/)|`", re.MULTILINE)
# Fences and rules.
_DECORATION = re.compile(r"^[ \t]*(?:```.*|[-=*_|: ]{3,}|.*─{4}.*)$", re.MULTILINE)
# Claude Code's explanatory style sets lessons between two rules. They do not say what was done.
_ASIDE = re.compile(r"^`?★ .*─{4}.*\n(?:.*\n)*?(?:`?─{4}.*|.*\Z)", re.MULTILINE)
_TABLE_HEADING = re.compile(r"^\|.*\n\|[-|: ]+$", re.MULTILINE)
_TABLE_ROW = re.compile(r"^\|(.*)\| *$", re.MULTILINE)
_OPENER = re.compile(
    r"\A(?:\s*(?:(?:all )?done|perfect|great)[.!]"
    r"|\s*(?:[^\n]{0,60}[.!]\s+)?here(?:'s| is) (?:a |the )?(?:\w+ )?(?:summary|what)\b[^.!:\n]*:"
    r"|\s*#+ (?:summary|changes(?: made)?|what changed)\n)+",
    re.IGNORECASE,
)
_PAUSES = ".,:;!?…。、：！？\\"
_SENTENCE_END = re.compile(r"(?<!\d)(?<!\b\w\.\w)[.!?](?= )|[。！？]")


def without_wrappers(prompt: str) -> str:
    """Return a prompt without the tagged blocks that a program put before the person's words."""
    start = 0
    while (tag := _WRAPPER.match(prompt, start)) and (end := prompt.find(f"</{tag[1]}>", start)) >= 0:
        start = end + len(tag[1]) + len("</>")
    return prompt[start:].strip()


def own_words(prompt: str) -> str:
    """Return what the person wrote, without wrappers and the name of a slash command."""
    text = without_wrappers(prompt)
    return text[command.end() :] if (command := _SLASH_COMMAND.match(text)) else text


def substance(text: str, enough: float = math.inf) -> float:
    """Count the words that say what a text is about, up to `enough`.

    In a script without spaces, two signs are a word.
    """
    text = own_words(text)[:_LOOKED_AT].lower()
    if not text.isascii():
        text = space_out(_KATAKANA_WORD.sub(" word ", _EMPTY_SIGNS.sub(" ", text)))
    count = 0.0
    for match in _WORD.finditer(text):
        word = match[0].strip(".,:;!?'\"()")
        if word not in _EMPTY_WORDS and any(map(str.isalpha, word)):
            count += 0.5 if len(word) == 1 else 1
        if count >= enough:
            break
    return count


def has_substance(prompt: str) -> bool:
    """Tell a prompt that says what to work on from a chore or a nudge, such as "commit this" or "go on"."""
    return substance(prompt, ENOUGH_SUBSTANCE) >= ENOUGH_SUBSTANCE


def gist(text: str, length: int) -> str:
    """Return the first words of Markdown as one plain line, cut after a sentence if one ends near."""
    text = text[:_LOOKED_AT]
    text = _TABLE_HEADING.sub("", _ASIDE.sub("", text).strip() or text)
    text = _TABLE_ROW.sub(lambda row: row[1].replace(" | ", ": "), _DECORATION.sub("", text))
    text = _LONG_ADDRESS.sub(r"…/\1", _LINE_MARKS.sub("", _LINK.sub(r"\1", text)))
    lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
    # A heading or an item has no full stop, and would run into the next line.
    text = "".join(line + (" " if line[-1] in _PAUSES else " · ") for line in lines[:-1]) + "".join(
        lines[-1:]
    )
    if len(text) <= length:
        return text
    end = max((match.end() for match in _SENTENCE_END.finditer(text, length * 2 // 3, length)), default=0)
    space = text.rfind(" ", length - _LONGEST_WORD, length)
    return text[:end] or text[: space if space > 0 else length - 1].rstrip(" ·,:") + "…"


def without_opener(reply: str) -> str:
    """Return a reply without first words such as "All done. Here's a summary:"."""
    return _OPENER.sub("", reply).strip() or reply


def questions_in(call: str) -> list[str]:
    """Return the questions in the stored text of a call that asks the person something."""
    return re.findall(r"^question: (.+)", call, re.MULTILINE)


def request_in(kind: str, text: str) -> str:
    """Return the part of a prompt or a plan that says what is wanted. A plan says it from its heading on."""
    if kind == "plan" and (heading := re.search(r"^#{1,6} ", text, re.MULTILINE)):
        return text[heading.start() :]
    return own_words(text)
