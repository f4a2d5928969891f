"""Asking about a function or a pull request, and reasons that lie in a proposal or in the commit."""

import pytest
from support.cli import run
from support.git import git
from support.project import CART

from tellback import NotFound

OPTIONS = """There are three ways to fix the totals.

**Option A:** Round the totals after each step.

**Option B:** Use a decimal library for the totals.

**Option C:** Count in whole cents, which needs no dependency.

Which would you like?"""


@pytest.mark.parametrize(
    "choice", ["option c", "c", "Let's go with C, and keep the diff small while you do it"]
)
def test_a_choice_leads_to_the_proposal_that_it_names(project, why, choice):
    session = project.session("Customers say that totals are off by a cent. What is going on?")
    session.reply(OPTIONS)
    session.prompt(choice)
    session.write("cart.py", CART)
    session.commit("Fix the totals")
    [proposal] = (said.snippet for said in why("HEAD")[0].reason if said.part == "proposal")
    assert "whole cents" in proposal
    assert "decimal" not in proposal


def test_without_a_conversation_the_commits_own_body_is_given_as_such(project, why):
    project.write("cart.py", CART)
    project.commit("Add the cart\n\nFloats lost cents.\n\nSigned-off-by: Dev <dev@example.com>")
    [commit] = why("HEAD")
    assert (commit.reason, commit.body) == ([], "Floats lost cents.")
    assert "From the commit's own message" in run("why", "HEAD", cwd=project.folder).stdout


def test_a_function_stands_for_the_changes_that_left_its_lines(project, why):
    text = "def price(\n    item,\n):\n    return item.cents\n"
    project.write("cart.py", text)
    project.commit("Add price")
    project.write("cart.py", text := f"{text}\n\ndef tax(item):\n    return price(item) // 5\n")
    project.commit("Add tax")
    project.write("cart.py", text.replace("item.cents", "item.cents or 0"))
    project.commit("Allow gifts")
    for target in ("price", "price()", "cart.py:price"):
        assert {commit.subject for commit in why(target)} == {"Add price", "Allow gifts"}
    with pytest.raises(NotFound, match="function"):
        why("item")


def test_a_pull_request_stands_for_its_commits(project, why):
    project.write("a.py", CART)
    project.commit("Add the cart (#12)")
    git(project.folder, "switch", "-c", "tax")
    project.write("b.py", "RATE = 5\n")
    project.commit("Add tax, see #12")
    git(project.folder, "switch", "-")
    git(project.folder, "merge", "--no-ff", "tax", "-m", "Merge pull request #120 from acme/tax")
    for target in ("12", "#12", "https://forge.example/acme/shop/pull/12"):
        assert [commit.subject for commit in why(target)] == ["Add the cart (#12)"]
    assert "Add tax, see #12" in [commit.subject for commit in why("#120")]
    with pytest.raises(NotFound, match="pull request"):
        why("#1")
