"""Finds a token where the commands do. No object keeps one, so none can show in a repr or a pickle."""

import hashlib
import hmac
import os
import re
import stat
import sys
from pathlib import Path

from ._errors import AccessError

FilePath = str | os.PathLike[str]


def given_token(path: FilePath | None) -> str:
    """Returns the token in a file or, if none is named, in the environment. It is empty if that has none."""
    if path is not None:
        return _read(Path(path).expanduser())
    token = os.environ.get("HUSHKNN_TOKEN", "").strip()
    return token and _checked(token, "HUSHKNN_TOKEN")


def private_token() -> str:
    """Returns the token that this user's servers make at their first start. It is empty if there is none."""
    folder = _config_folder()
    path = os.path.join(folder, "hushknn", "token")
    if not os.path.isabs(folder) or not os.path.exists(path):
        return ""
    if sys.platform != "win32" and os.stat(path).st_mode & (stat.S_IRGRP | stat.S_IROTH):
        raise AccessError(f"other users can read {path}; run 'chmod 600' on it, and replace it if one of them may have")
    return _read(Path(path))


def proof(token: str, challenge: str, client: str, server: str) -> str:
    """Returns what a server that holds the token replies to a challenge, on the connection between two addresses."""
    message = f"hushknn private token proof v1\n{client}\n{server}\n{challenge}"
    return hmac.new(token.encode(), message.encode(), hashlib.sha256).hexdigest()


def _config_folder() -> str:
    if sys.platform == "win32":
        return os.environ.get("AppData", "")
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support")
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def _read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        # The path is left out, in case it is a token that was given in place of one.
        raise AccessError(f"cannot read the token's file: {error.strerror}") from None
    return _checked(text.strip(), str(path))


def _checked(token: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]{16,}", token):
        raise AccessError(f"{source} holds no token; one is at least 16 ASCII characters with no spaces")
    return token
