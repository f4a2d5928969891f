"""The pages that `tellback serve` shows. Only `pages` imports FastAPI, as `show --html` does without it."""
