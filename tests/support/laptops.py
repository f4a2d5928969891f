"""A library with logs of its own, as on one of a user's machines."""

from support.claude_logs import ClaudeLog
from tellback import Library


class Laptop:
    def __init__(self, root, name):
        self.name, self.home, self.logs = name, root / name / "library", root / name / "logs"
        self.folder = root / "shared"
        for folder in (self.logs, self.folder):
            folder.mkdir(parents=True, exist_ok=True)
        self.library = Library(self.home)
        self.index()

    def session(self, text, project="shop"):
        """A new log, in this machine's own clone of a project."""
        number = len(list(self.logs.glob("*.jsonl")))
        log = ClaudeLog(self.logs / f"{number}.jsonl", cwd=f"/{self.name}/{project}")
        log.prompt(text)
        pushed = f"To https://forge.example/acme/{project}.git\n   1a2b3c4..5d6e7f8  main -> main"
        log.tool("Bash", {"command": "git push"}, pushed)
        return log

    def index(self):
        return self.library.index(self.logs, embed=False)

    def sync(self, folder=None):
        return self.library.sync(folder or self.folder, embed=False)

    def restart(self):
        self.library.close()
        self.library = Library(self.home)
