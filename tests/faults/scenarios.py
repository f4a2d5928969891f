"""Everything that writes to a library, set up so that it can be disturbed and done again."""

import os
import shutil
from contextlib import suppress

from support.claude_logs import ClaudeLog
from support.keeping import all_bytes, identities, long_output, record_chat, unzstd
from support.stored import contents, found, journals, kept_copies, query

from tellback import Library, LocalConversationStore
from tellback.core.errors import NotFound
from tellback.features.doctor.examine import repair_databases
from tellback.features.transfer.export_file import unpack_archive


class Scenario:
    """By default, an index of logs that have grown. `act` may be repeated after any interruption."""

    starts_empty = False

    def __init__(self, home, log, folder):
        self.home, self.log, self.logs, self.folder = home, log, log.path.parents[1], folder
        self.outside = folder / "outside"
        self.outside.mkdir()
        home.mkdir(exist_ok=True)
        log.prompt("the client is Zorblax")
        long_output(log, "otters " * 500)
        ClaudeLog(log.path.with_name("other.jsonl")).reply("badgers dig setts")
        with Library(home) as library:
            if not self.starts_empty:
                library.index([self.logs], embed=False)
            self.prepare(library)
        self._start = shutil.copytree(home, folder / "start")

    def prepare(self, library):
        self.log.prompt("voles")
        ClaudeLog(self.log.path.with_name("new.jsonl")).prompt("more voles")

    def act(self, library):
        """Returns the problems, where it tells of them rather than raising."""
        return library.index([self.logs], embed=False).problems

    def run(self):
        with Library(self.home) as library:
            return self.act(library)

    def start_again(self):
        for path in (*self.home.iterdir(), *self.outside.iterdir()):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(self._start, self.home, dirs_exist_ok=True)

    def finish(self):
        """Runs it undisturbed, and returns the outcome."""
        assert not self.run()
        with Library(self.home) as library:
            library.index(embed=False)  # which sweeps up
            return self.outcome(library)

    def outcome(self, library):
        """What the database holds, what search finds, and every file."""
        names = (path.relative_to(self.home) for path in self.home.rglob("*"))
        return {
            "agents": [agent.id for agent in library.agents()],
            "identities": identities(library),
            "contents": sorted(contents(library)),
            "found": sorted(found(library, "badgers otters client voles")),
            "integrity": query(library, "PRAGMA integrity_check"),
            "vectors": query(library, "SELECT passages, data FROM vectors"),
            "backlog": query(library, "SELECT count(*) FROM backlog"),
            "copies": sorted(map(unzstd, kept_copies(library))),
            "journal lines": sum(unzstd(path).count(b"\n") for path in journals(library)),
            "side files": sorted(map(unzstd, self.home.glob("agents/*/conversations/*.files/*.zst"))),
            "kept files": len(list(self.home.glob("agents/*/conversations/**/*"))),
            "outside": sorted(os.listdir(self.outside)),
            "files": sorted(
                str(name)
                for name in names
                if not {"locks", "conversations"} & set(name.parts)
                and not name.name.endswith(("-wal", "-shm", "state.db"))
            ),
        }


class FirstIndex(Scenario):
    starts_empty = True


class Embedding(Scenario):
    def prepare(self, library):
        pass

    def act(self, library):
        report = library.index()
        return report.problems or [notice for notice in report.notices if "Left out" in notice]


class Rebuild(Scenario):
    def prepare(self, library):
        record_chat(library, "voles")
        shutil.rmtree(self.logs)

    def act(self, library):
        problems = library.index(rebuild=True, embed=False).problems
        return [problem for problem in problems if problem.file != str(self.logs)]


class Repair(Scenario):
    def prepare(self, library):
        record_chat(library, "voles")
        library.close()
        with (self.home / "agents/shop/agent.db").open("rb+") as file:
            file.write(b"x" * 100)

    def act(self, library):
        return [told for told in repair_databases(library._registry) if "The repair failed" in told]


class Export(Scenario):
    def prepare(self, library):
        library.index()

    def act(self, library):
        if not (self.outside / "shop.tar.gz").exists():
            library.export("shop", self.outside / "shop.tar.gz")

    def outcome(self, library):
        unpacked = self.folder / "unpacked"
        shutil.rmtree(unpacked, ignore_errors=True)
        unpacked.mkdir()
        unpack_archive(self.outside / "shop.tar.gz", unpacked)
        return super().outcome(library) | {"exported": sorted(map(unzstd, unpacked.rglob("*.zst")))}


class Import(Scenario):
    starts_empty = True

    def prepare(self, library):
        with Library(self.folder / "sender") as sender:
            sender.index([self.logs])
            (self.folder / "shop.tar.gz").unlink(missing_ok=True)
            sender.export("shop", self.folder / "shop.tar.gz")

    def act(self, library):
        library.import_agent(self.folder / "shop.tar.gz")


class Merge(Import):
    def prepare(self, library):
        super().prepare(library)
        library.import_agent(self.folder / "shop.tar.gz")
        self.log.prompt("voles")
        super().prepare(library)


class ForgetText(Scenario):
    def prepare(self, library):
        self.what = {"text": "zorblax"}
        dropped = ClaudeLog(self.home / "agents/shop/conversations/dropped.jsonl")
        dropped.prompt("Zorblax called")
        library.index(embed=False)

    def act(self, library):
        with suppress(NotFound):  # the earlier run got that far
            library.forget(**self.what)

    def outcome(self, library):
        assert b"zorblax" not in all_bytes(self.home)
        return super().outcome(library)


class ForgetSession(ForgetText):
    def prepare(self, library):
        self.what = {"session": self.log.session_id}


class ForgetAgent(ForgetText):
    def prepare(self, library):
        self.what = {"agent": "shop"}


class Chat(Scenario):
    TURNS = (("user", "where do voles live"), ("assistant", "In burrows. " * 2000))
    database = None

    def prepare(self, library):
        pass

    def act(self, library):
        path = self.database and self.home / self.database
        with LocalConversationStore(path, hostname="studio", home=self.home) as store:
            stored = len(store.history())
            assert stored >= len(os.listdir(self.outside)), "an acknowledged message is lost"
            for number, (role, text) in enumerate(self.TURNS):
                if number >= stored:
                    store.add_message(role, text, model="tiny" if number else None, tokens_output=7)
                (self.outside / f"acknowledged-{number}").touch()

    def outcome(self, library):
        """A chat's ids are random."""
        sessions = query(library, "SELECT hostname, is_active, message_count FROM conversation_sessions")
        return super().outcome(library) | {"identities": (sessions, library.stats().totals.tokens_output)}


class ChatInNamedFile(Chat):
    database = "talk/talk.db"


SCENARIOS = (
    *(FirstIndex, Scenario, Embedding, Rebuild, Repair, Export, Import, Merge),
    *(ForgetText, ForgetSession, ForgetAgent, Chat, ChatInNamedFile),
)
