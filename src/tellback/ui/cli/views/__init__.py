"""How each kind of answer is laid out."""
