"""The examples that the README, the docs and each --help show."""

import re
import shlex

from support.needs import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
# In a sentence, these name a command or give its synopsis.
_NO_CALLS = {"tellback search", "tellback show", "tellback team", "tellback setup [TOOL]..."}


def blocks(language):
    """Each page's name with the text of each of its blocks in this language."""
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [(page.name, block) for page in PAGES for block in pattern.findall(page.read_text("utf-8"))]


def help_examples(text):
    return [line.strip() for line in text.partition("Examples:\n")[2].splitlines()]


def shell_lines():
    """Those of shell blocks and of the command reference, and the calls of Tellback inside sentences."""
    lines = [line for _, block in blocks("sh") for line in block.splitlines()]
    lines += [line for _, block in blocks("text") for line in help_examples(block)]
    lines += [line for page in PAGES for line in re.findall(r"`(tellback [^`\n]+)`", page.read_text("utf-8"))]
    return sorted({re.sub(r"\s+# .*", "", line) for line in lines if line.strip()} - _NO_CALLS)


def tellback_arguments(line):
    """Without redirections. None if the line starts no Tellback, directly or through another program."""
    words = shlex.split(line)
    if words[0] != "tellback" and "--" in words:
        words = words[words.index("--") + 1 :]
    if words[0] != "tellback":
        return None
    return words[1:-2] if words[-2] in ("<", ">") else words[1:]
