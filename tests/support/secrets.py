"""Made-up secrets, built at run time so that no scanner finds one in the repository."""

import random
import re
import string

ALPHABETS = {
    None: string.ascii_letters + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "hex": "0123456789abcdef",
}


def fill(template, seed=0):
    """Replace `{N}`, `{N:upper}` and `{N:hex}` with N random characters."""
    chance = random.Random(seed)
    return re.sub(
        r"\{(\d+)(?::(upper|hex))?\}",
        lambda field: "".join(chance.choices(ALPHABETS[field[2]], k=int(field[1]))),
        template,
    )


def fake_key(seed=0):
    """Shaped like an Anthropic key, so it is masked wherever it stands."""
    return fill("sk-ant-api03-{93}AA", seed)
