"""People read "project", and programs keep "agent"."""

import json
import re

from support.cli import run

from scripts.command_reference import contexts

# The tool that one talks to, and the names that programs use.
OTHER_SENSES = r"coding\s+agent|--agent|tellback agents|AGENTS\.md|called\s+an\s+agent"


def test_no_help_calls_a_project_an_agent():
    for context in contexts():
        text = re.sub(OTHER_SENSES, "", context.get_help())
        assert not re.search(r"\bagents?\b", text, re.IGNORECASE), context.command_path


def test_projects_and_agents_are_one_command(indexed):
    listed = run("projects").stdout
    assert listed.startswith("Project ")
    assert run("agents").stdout == listed
    assert json.loads(run("projects", "--json").stdout)["agents"]


def test_stats_by_project_keeps_the_names_that_programs_read(indexed):
    assert json.loads(run("stats", "--by", "project", "--json").stdout)["by"] == "agent"
    assert run("stats", "--by", "project", "--csv").stdout.startswith('"agent",')
    assert run("stats", "--by", "agent").stdout.startswith("Project ")


def test_advice_names_the_flag_as_the_help_does(indexed):
    name = json.loads(run("agents", "--json").stdout)["agents"][0]["id"]
    advice = run("sessions", "--agent", name, "--until", "2001-01-01").stderr
    assert "leaving out --project or --until" in advice
