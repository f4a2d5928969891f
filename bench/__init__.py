"""Measures Tellback beside its peers. Run it with `make bench`; `docs/performance.md` explains it."""
