"""Hands a coding agent what it would have wanted to know from earlier sessions, and mostly nothing.

Each moment has a module that finds items: `brief`, `related`, `failure`, `compaction` and `edit`. `checkout`
holds them against the code. `hooks` answers a tool's event, and `ledger` keeps it from repeating itself.
"""
