"""The front ends. Each parses a request, calls the library, and presents the answer."""
