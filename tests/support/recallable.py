"""A repository whose history has something to say at each of the hooks' moments."""

from support.claude_logs import ClaudeLog
from support.git import git
from tellback import Library

PROMPT = "The invoice totals are off by a cent again; look at the rounding in round_invoice_total."
ERROR = "ModuleNotFoundError: No module named 'ledger_rates'"
LINE = "    return total.quantize(CENT, rounding=ROUND_HALF_EVEN)"
INSTRUCTION = "Never touch the migrations folder."

# Words that only the recall of that moment can have brought.
SIGNS = {
    "start": "pelican branch",
    "prompt": "auditors at Halvorsen",
    "failure": "vendored wheelhouse",
    "edit": "lines of billing.py",
    "compaction": "said in this session",
}


def make_shop(home, logs):
    """Make the repository, index its history, and return its folder."""
    shop = home / "shop"
    shop.mkdir()
    git(shop, "init", "--template=")
    source = f"def round_invoice_total(total):\n{LINE}\n"
    (shop / "billing.py").write_text(source)
    (shop / "check.sh").write_text(f'echo "{ERROR}" >&2\nexit 1\n')
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Start")

    def session(day):
        return ClaudeLog(logs / "-shop" / f"{day}.jsonl", cwd=shop, start=f"2026-01-{day}T10:00:00Z")

    log = session(11)
    log.prompt(f"{PROMPT} The last fix never had to touch the migrations folder.")
    log.reply("I quantize with ROUND_HALF_EVEN because rounding up makes each total drift.")
    log.tool("Write", {"file_path": str(shop / "billing.py"), "content": source})
    log.reply(
        "The invoice totals were off by a cent, so round_invoice_total now does its rounding once, at the "
        "end, which is what the auditors at Halvorsen expect of every statement that we send to them."
    )
    log = session(12)
    log.prompt("Get the nightly check running on this laptop, please.")
    log.tool("Bash", {"command": "sh check.sh"}, ERROR, is_error=True)
    log.reply("That package is only in the vendored wheelhouse, so it must be installed from there.")
    log.tool("Bash", {"command": "pip install --find-links wheels ledger_rates"})
    log.tool("Bash", {"command": "sh check.sh"})
    log.reply("The nightly check passes.")
    log = session(13)
    log.prompt("Draft a welcome banner for the landing page.")
    log.reply("The welcome banner is drafted, and waits for review on the pelican branch.")
    with Library() as library:
        library.index(logs, embed=False)
    return shop
