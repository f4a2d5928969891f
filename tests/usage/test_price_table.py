import pytest

from scripts.update_prices import updated
from tellback.usage.prices import PriceTable

LISTED = {
    "litellm_provider": "anthropic",
    "mode": "chat",
    "input_cost_per_token": 2e-6,
    "output_cost_per_token": 8e-6,
}


@pytest.mark.parametrize(
    ("model", "variant", "rates"),
    [("claude-opus-4-8", "fast", (10, 50)), ("gemini-3.1-pro-preview-customtools", "", (2, 12))],
)
def test_the_table_has_the_price(model, variant, rates):
    row = PriceTable({}).rows(model, variant)[0]
    assert (row.input, row.output) == rates


def test_an_update_keeps_what_the_source_has_dropped():
    before = {"retired": {"input": 1, "output": 2}, "otter": {"input": 9, "output": 9, "fast": 3}}
    listed = {"otter": LISTED, "otter-20260101": LISTED, "shop/otter": LISTED | {"litellm_provider": "shop"}}
    assert updated(before, listed) == {
        "otter": {"input": 2, "output": 8, "fast": 3},
        "retired": before["retired"],
    }


def test_an_update_reads_tiers_and_only_an_even_priority_price():
    entry = LISTED | {"litellm_provider": "openai", "input_cost_per_token_above_200k_tokens": 4e-6}
    even = entry | {"input_cost_per_token_priority": 4e-6, "output_cost_per_token_priority": 16e-6}
    table = updated({}, {"even": even, "odd": entry | {"input_cost_per_token_priority": 1e-4}})
    assert table["odd"] == {"input": 2, "output": 8, "tiers": [{"above": 200_000, "input": 4, "output": 16}]}
    assert table["even"] == table["odd"] | {"fast": 2}
