"""Checks a library, says what is wrong and what to do, and repairs what can be rebuilt."""
