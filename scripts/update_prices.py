"""Lays the prices of a LiteLLM release, by default the newest, over `usage/prices.json`.

LiteLLM drops a model or a fast mode once it is retired. Old logs still need those, so they stay.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tellback.usage import prices

TABLE = Path(prices.__file__).with_name("prices.json")
# The models' own makers. A reseller's price for the same name may differ.
_MAKERS = ("anthropic", "openai", "gemini", "xai", "deepseek", "moonshot", "zai", "mistral", "minimax")
_RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write_5m": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
}
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")

Prices = dict[str, dict[str, Any]]


def updated(table: Prices, listed: Prices) -> Prices:
    """Return the table with LiteLLM's entries laid over it."""
    table = dict(table)
    for key, entry in listed.items():
        is_chat = entry.get("litellm_provider") in _MAKERS and entry.get("mode") in ("chat", "responses")
        if (
            is_chat
            and entry.get(_RATES["input"])
            and entry.get(_RATES["output"])
            and not key.startswith("ft:")
        ):
            name = key.rpartition("/")[2].lower()
            table[name] = _price(entry, table.get(prices.bare_name(name), {}).get("fast"))
    # A dated name is looked up by its bare one, and needs a line only where its price differs.
    repeats = {
        name for name in table if (bare := prices.bare_name(name)) != name and table.get(bare) == table[name]
    }
    return {name: table[name] for name in sorted(table.keys() - repeats)}


def _price(entry: dict[str, Any], earlier_fast: float | None) -> dict[str, Any]:
    price: dict[str, Any] = _rates(entry, "")
    steps = [match for key in entry if (match := _TIER.fullmatch(key))]
    tiers = [{"above": int(step[2]) * 1000, **_tier(price, _rates(entry, step[1]))} for step in steps]
    fast = entry.get("provider_specific_entry", {}).get("fast") or _priority(entry) or earlier_fast
    return price | {name: value for name, value in {"tiers": tiers, "fast": fast}.items() if value}


def _tier(base: dict[str, float], listed: dict[str, float]) -> dict[str, float]:
    """Return a tier's rates. One that is not listed rises as the input's does."""
    return {name: round(rate * listed["input"] / base["input"], 6) for name, rate in base.items()} | listed


def _priority(entry: dict[str, Any]) -> float | None:
    """Return what OpenAI's priority tier, Codex's fast mode, multiplies by, if it is one factor for all."""
    base, priority = _rates(entry, ""), _rates(entry, "_priority")
    factors = {round(priority.get(name, 0) / base[name], 3) for name in ("input", "output")}
    return factors.pop() if entry["litellm_provider"] == "openai" and len(factors) == 1 else None


def _rates(entry: dict[str, Any], suffix: str) -> dict[str, float]:
    return {
        ours: round(entry[key + suffix] * 1e6, 6) for ours, key in _RATES.items() if entry.get(key + suffix)
    }


def _download(version: str | None) -> tuple[str, Prices]:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder]
        wanted = f"litellm=={version}" if version else "litellm"
        subprocess.run([sys.executable, "-m", "pip", "download", *options, wanted], check=True)
        [wheel] = Path(folder).iterdir()
        with zipfile.ZipFile(wheel) as archive:
            listed = archive.read("litellm/model_prices_and_context_window_backup.json")
        return wheel.name.split("-")[1], json.loads(listed)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.update_prices", description=__doc__)
    parser.add_argument("version", nargs="?")
    version, listed = _download(parser.parse_args().version)
    models = updated(json.loads(TABLE.read_text())["models"], listed)
    lines = ",\n".join(f"    {json.dumps(name)}: {json.dumps(price)}" for name, price in models.items())
    TABLE.write_text(
        f'{{\n  "source": "API list prices as collected in LiteLLM {version}",\n'
        f'  "date": "{datetime.now(UTC).date()}",\n  "models": {{\n{lines}\n  }}\n}}\n'
    )


if __name__ == "__main__":
    main()
