"""A chat or voice assistant that remembers."""
