"""Query, candidates, ranking, snippets, and packing into a token budget."""
