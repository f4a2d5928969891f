"""The files and folders of a worktree that are never recorded, beyond those that git ignores."""

import fnmatch
import re

FOLDERS = frozenset({".git", "node_modules", ".venv", "__pycache__", ".ssh", ".aws", ".gnupg", ".kube"})
# Coding agents keep settings, logs and worktrees in these.
AGENT_FOLDERS = frozenset({".claude", ".codex", ".gemini", ".cursor", ".copilot", ".opencode"})

_SECRETS = """
    .env .env.* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.gpg
    *.asc *.tfvars *.tfstate *.tfstate.* kubeconfig credentials secrets *.secret *.secrets
    *credentials*.json *secret*.json *secret*.yml *secret*.yaml *secret*.toml *secret*.txt
    service*account*.json
"""
_SCRATCH = "*~ *.swp *.swo *.swx *.tmp *.tmp.* .#* #*# 4913 .ds_store *.orig"
_NAMES = re.compile("|".join(map(fnmatch.translate, f"{_SECRETS} {_SCRATCH}".split())), re.IGNORECASE)


def is_skipped_file(name: str) -> bool:
    return name == ".git" or bool(_NAMES.match(name))


def is_skipped_folder(name: str) -> bool:
    return name in FOLDERS or name in AGENT_FOLDERS


def text_of(data: bytes) -> str | None:
    """None for what is binary, or a private key under any name."""
    if b"\0" in data or re.search(rb"^-----BEGIN [A-Z ]*PRIVATE KEY", data, re.MULTILINE):
        return None
    text = data.decode("utf-8-sig", errors="replace")
    return None if text.count("\ufffd") > len(text) / 10 else text
