import sys

from support.needs import REPOSITORY

# The generators in scripts/ are not installed.
sys.path.append(str(REPOSITORY))
