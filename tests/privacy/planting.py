"""Plants a secret and a text to forget all over a sample, and tells which place a leak came from.

Each secret holds its place's number at both ends. The text to forget is the same everywhere, so that one
`forget` takes it, and follows a tag with the number.
"""

import itertools
import json
import re

from support.samples import ESCAPE, ESCAPED, SLOT, is_later
from support.secrets import fill

WORDS = ("zorblax", "quenthip", "vumtrok")
NUMBER = 7391846

# The strings that each way of planting goes into. Every other structural string stays readable in a run.
WAYS = {
    "whole": "text",
    "lines": "text",
    "escapes": "text",
    "colours": "text",
    "numbers": None,
    "ids": "id",
    "even-structure": "structure",
    "odd-structure": "structure",
}

_ID = re.compile(
    r"(?:.*_)?(?:id|uuid)|.*(?:Id|ID|Uuid|Hash)|parent|current_node|\$rewindTo|cwd|workdir|.*directory"
)
_STRUCTURE = re.compile(
    r".*(?:type|name|model|mode|time|timestamp|_at|updated)|role|sender|kind|status|operation|reason|tool|recipient",
    re.IGNORECASE,
)
_SECRETS = ("ghp_{}", "sk-ant-api03-{}AA", "DB_PASSWORD={}", "postgres://shop:{}@db.example.com/shop")
_SECRET_MARK = re.compile(r"zq(\d{4})xk|86420(\d{4})97")
_TAG = re.compile(r"at(\d{4})ta")
_FORGOTTEN = re.compile("|".join([*WORDS, rf"(?<![\da-f]){NUMBER}(?![\da-f])"]))


def _kind(field, text):
    if _ID.fullmatch(field):
        return "id"
    return "structure" if _STRUCTURE.fullmatch(field) and " " not in text else "text"


class Planting:
    """`files` is the planted sample, `text` what to forget, and `places` the JSON path of each number."""

    def __init__(self, files, way):
        self.way, self.places = way, []
        self.text = {"numbers": str(NUMBER), "ids": WORDS[0]}.get(way, " ".join(WORDS))
        self._planted, self._turns = {}, itertools.count(way == "odd-structure")
        planted = {name: self._value(content, f"{name}:", "") for name, content in files.items()}
        self.files = self._repeat(planted) if way != "ids" else self._rename(planted)

    def secrets_in(self, text):
        return {self.places[int(match[1] or match[2])] for match in _SECRET_MARK.finditer(text)}

    def forgotten_in(self, text):
        before = (text[max(match.start() - 60, 0) : match.start()] for match in _FORGOTTEN.finditer(text))
        tags = {(_TAG.findall(each) or [None])[-1] for each in before}
        return {self.places[int(tag)] for tag in tags if tag} or {"a piece without its tag" for _ in tags}

    def _value(self, value, path, field):
        if is_later(value) or field in ("$then", "$format"):
            return value
        if isinstance(value, str):
            return self._string(value, path, field)
        if isinstance(value, list):
            items = (self._items(item, f"{path}[{index}]", field) for index, item in enumerate(value))
            return list(itertools.chain.from_iterable(items))
        if not isinstance(value, dict):
            return value
        fields = {key: self._value(item, f"{path}.{key}", key) for key, item in value.items()}
        is_by_id = len(value) > 1 and all(isinstance(item, dict) and "id" in item for item in value.values())
        if self.way == "numbers" and "$json" not in value and not is_by_id:
            number = self._place(path)
            fields |= {f"at{number}ta": NUMBER, "password": int(f"86420{number}97")}
        return fields

    def _items(self, item, path, field):
        """Return a list's item, as several if it is a string that now has several lines."""
        planted = self._value(item, path, field)
        if not isinstance(item, str) or self.way != "lines":
            return [planted]
        sign = item[0] if item.startswith(("+", "-", " ")) else ""
        first, *rest = planted.split("\n")
        return [first, *(sign + line for line in rest)]

    def _string(self, text, path, field):
        if _kind(field, text) != WAYS[self.way] or ("structure" in self.way and next(self._turns) % 2):
            return text
        if self.way == "ids":
            if text not in self._planted:
                number = self._place(path)
                self._planted[text] = f"{text}-at{number}ta-{self.text}-ghp_{_body(number, 36)}"
            return text
        payload = self._payload(self._place(path))
        planted = (
            SLOT.sub(lambda slot: _quoted(payload, *slot.groups()), text)
            if SLOT.search(text)
            else text + payload
        )
        self._planted.setdefault(text, planted)
        return planted

    def _place(self, path):
        self.places.append(path)
        return f"{len(self.places) - 1:04}"

    def _payload(self, number):
        if self.way == "lines":
            armour = "-----{} RSA PRIVATE KEY-----"
            key = [armour.format("BEGIN"), _body(number, 64), _body(number, 24), armour.format("END")]
            return f" at{number}ta " + "\n".join([*WORDS, *key, ""])
        cut = {"escapes": ESCAPE, "colours": "\x1b[1;31m"}.get(self.way, "")
        body = _body(number, 36)
        secret = _SECRETS[int(number) % len(_SECRETS)].format(body[:10] + cut + body[10:])
        return f" at{number}ta {self.text[:4]}{cut}{self.text[4:]} {secret} "

    def _repeat(self, value, is_new=False):
        """Give each text of the later version what was planted in the text that it repeats."""
        if isinstance(value, list):
            return [self._repeat(item, is_new) for item in value]
        if isinstance(value, dict):
            is_new = is_new or is_later(value)
            return {key: self._repeat(item, is_new or key == "$then") for key, item in value.items()}
        is_repeated = is_new and isinstance(value, str) and WAYS[self.way] == "text"
        return self._planted.get(value, value) if is_repeated else value

    def _rename(self, value):
        """Change each id wherever it stands: in other records, as a key, and in the names of files."""
        if isinstance(value, list):
            return list(map(self._rename, value))
        if isinstance(value, dict):
            return {self._rename(key): self._rename(item) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        return self._planted.get(value) or re.sub(
            r"(?<=/)[\w-]+", lambda name: self._planted.get(name[0], name[0]), value
        )


def _body(number, length):
    mark = f"Zq{number}xK"
    return mark + fill(f"{{{length - 2 * len(mark)}}}", seed=number) + mark


def _quoted(payload, sign, is_script):
    """Return the payload as it stands in a patch, in a script's string, or in both."""
    payload = payload.replace("\n", f"\n{sign}")
    if not is_script:
        return payload
    forms = itertools.cycle(("\\x{:02x}", "\\u{:04x}"))
    literal = json.dumps(payload, ensure_ascii=False)[1:-1]
    return ESCAPED.sub(lambda match: next(forms).format(ord(match[1])), literal)
