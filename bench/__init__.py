"""Measures Tellback beside its peers. Run it with `make bench`; see `docs/internals/performance.md`."""
