"""The colour codes in what a command printed. The index, the terminal and exports must agree on them."""

import re

AFTER_ESCAPE = r"\[[0-9;]{0,40}[mK]"
COLOUR = re.compile(rf"\x1b{AFTER_ESCAPE}")
