"""Three libraries index, forget, merge and sync in a seeded order, with kills, and must end equal."""

import os
import random

import pytest
from support.keeping import all_bytes, killed_at
from support.laptops import Laptop
from support.stored import found, query

SEEDS = int(os.environ.get("TELLBACK_TEST_SEEDS", "6"))
PROJECTS = ("shop", "farm", "mill")


class World:
    """Does things at random, and keeps what the libraries should end with."""

    def __init__(self, root, seed, monkeypatch):
        self.chance, self.monkeypatch = random.Random(seed), monkeypatch
        self.laptops = [Laptop(root, name) for name in ("desk", "road", "attic")]
        self.logs = {laptop: [] for laptop in self.laptops}
        self.words, self.responses = {}, {}
        self.forgotten_words, self.forgotten_sessions = set(), set()

    def write(self, laptop):
        logs = self.logs[laptop]
        if not logs or self.chance.random() < 0.5:
            logs.append(laptop.session("Begin.", self.chance.choice(PROJECTS)))
            self.responses[logs[-1].session_id] = 1
        log, word = self.chance.choice(logs), f"word{len(self.words):03}x"
        log.reply(f"Before {word} and after.")
        self.words[word] = log.session_id
        self.responses[log.session_id] += 1

    def index(self, laptop):
        self.mortally(laptop, laptop.index)

    def sync(self, laptop):
        self.mortally(laptop, laptop.sync)

    def merge(self, laptop):
        if len(ids := [agent.id for agent in laptop.library.agents()]) > 1:
            self.mortally(laptop, lambda: laptop.library.merge(*self.chance.sample(ids, 2)))

    def forget_text(self, laptop):
        if words := [word for word in self.words if found(laptop.library, f'"{word}"')]:
            self.forgotten_words.add(word := self.chance.choice(words))
            if self.mortally(laptop, lambda: laptop.library.forget(text=word)):
                laptop.library.forget(text=word)

    def forget_session(self, laptop):
        if sessions := self.sessions_of(laptop):
            self.forgotten_sessions.add(session := self.chance.choice(sessions))
            self.mortally(laptop, lambda: laptop.library.forget(session=session))
            if session in self.sessions_of(laptop):
                laptop.library.forget(session=session)

    def sessions_of(self, laptop):
        held = {session.session_id for session in laptop.library.sessions(limit=100).items}
        return [session for session in self.responses if session in held]

    def mortally(self, laptop, action):
        """Tells whether the action was killed."""
        step = self.chance.randrange(25) if self.chance.random() < 0.4 else 10**9
        with killed_at(self.monkeypatch, step) as fired:
            action()
        if fired:
            laptop.restart()
        return bool(fired)


def state(laptop):
    """The messages of each agent, whatever it is called."""
    agents = []
    for agent in laptop.library.agents():
        sessions = [each.session_id for each in laptop.library.sessions(agent=agent.id, limit=100).items]
        agents += [sorted(sessions)] if sessions else []
    return sorted(agents), sorted(query(laptop.library, "SELECT uid, session_id, content FROM messages"))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_all_end_equal(tmp_path, monkeypatch, seed):
    world = World(tmp_path, seed, monkeypatch)
    weights = {"write": 6, "index": 2, "sync": 8, "merge": 1, "forget_text": 2, "forget_session": 1}
    for action in world.chance.choices(list(weights), list(weights.values()), k=45):
        getattr(world, action)(world.chance.choice(world.laptops))
    for laptop in world.laptops * 3:
        laptop.sync()

    first = world.laptops[0]
    gone = world.forgotten_words | {
        w for w, session in world.words.items() if session in world.forgotten_sessions
    }
    responses = sum(n for session, n in world.responses.items() if session not in world.forgotten_sessions)
    for laptop in world.laptops:
        assert state(laptop) == state(first)
        assert len(query(laptop.library, "SELECT key FROM responses")) == responses
        assert laptop.library.stats().totals.tokens_output == 20 * responses
        kept = all_bytes(laptop.home) + all_bytes(laptop.folder)
        assert not [word for word in gone if word.encode() in kept]
        said = [content for _, _, content in state(laptop)[1]]
        assert all(said.count(f"Before {word} and after.") == 1 for word in world.words.keys() - gone)
    for laptop in world.laptops:
        laptop.library.close()
