"""The routes under /api. Each parses its parameters, calls the library, and encodes the answer."""
