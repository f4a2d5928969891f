"""What counts as a secret: one table of rules for each way in which a secret gives itself away."""

from tellback.privacy.secret_rules import commands, names, places, tokens
from tellback.privacy.secret_rules.rule import Rule

__all__ = ["GENERAL_KINDS", "RULES", "Rule"]

RULES = [*tokens.RULES, *places.RULES, *commands.RULES, *names.RULES]
GENERAL_KINDS = frozenset({"secret", "authorization", "password", "cookie"})
