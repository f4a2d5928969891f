"""An assistant that remembers: its store, its prompt, and the servers that answer."""
