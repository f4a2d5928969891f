"""The pages that `tellback serve` shows. `rendering` needs no FastAPI, as `show --html` does without it."""
