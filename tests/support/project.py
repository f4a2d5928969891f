"""A real git repository, and sessions that work in it, all on one clock."""

import os
from datetime import UTC, datetime, timedelta

from support.claude_logs import ClaudeLog
from support.git import git

CART = """def total(items):
    # Prices are whole cents, so that nothing is lost to rounding.
    return sum(item.price_in_cents * item.quantity for item in items)
"""


class Project:
    def __init__(self, folder, logs):
        self.folder, self.logs = folder, logs
        self.clock = datetime(2026, 1, 15, 10, tzinfo=UTC)
        folder.mkdir()
        self.git("init")

    def git(self, *arguments):
        self.clock += timedelta(seconds=1)
        dates = {f"GIT_{who}_DATE": self.clock.isoformat() for who in ("AUTHOR", "COMMITTER")}
        return git(self.folder, *arguments, env=os.environ | dates)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def commit(self, subject, *options):
        """As a person does, outside any session."""
        self.clock += timedelta(minutes=5)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", subject, *options)
        return self.git("rev-parse", "HEAD")

    def session(self, prompt):
        return Session(self, prompt)


class Session:
    def __init__(self, project, prompt):
        self.project = project
        self.log = ClaudeLog(project.logs / "new.jsonl", cwd=project.folder)
        self.id = self.log.session_id
        self.log.path = project.logs / f"{self.id}.jsonl"
        self.prompt(prompt)

    def _at_the_clock(self, write, *arguments, **options):
        self.log.clock = self.project.clock + timedelta(seconds=1)
        write(*arguments, **options)
        self.project.clock = self.log.clock

    def prompt(self, text):
        self._at_the_clock(self.log.prompt, text)

    def reply(self, text):
        self._at_the_clock(self.log.reply, text)

    def tool(self, *arguments, **options):
        self._at_the_clock(self.log.tool, *arguments, **options)

    def write(self, path, text):
        self.project.write(path, text)
        self.tool("Write", {"file_path": str(self.project.folder / path), "content": text})

    def edit(self, path, old, new):
        self.project.write(path, (self.project.folder / path).read_text().replace(old, new))
        self.tool(
            "Edit", {"file_path": str(self.project.folder / path), "old_string": old, "new_string": new}
        )

    def git(self, command, *arguments):
        """`command` is what the log shows. Git runs while the call does."""
        started = self.project.clock
        self.project.clock += timedelta(seconds=2)
        output = self.project.git(*arguments)
        self.project.clock = started
        self.tool("Bash", {"command": command}, output)

    def commit(self, subject, *options):
        self.project.git("add", "-A")
        self.git(f'git commit {" ".join(options)} -m "{subject}"', "commit", *options, "-m", subject)
        return self.project.git("rev-parse", "HEAD")
