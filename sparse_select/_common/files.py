"""Write a file so that a crash leaves either the old one or the whole new one."""

import hashlib
import os
import re
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

_HOST = hashlib.sha256(socket.gethostname().encode()).hexdigest()[:6]  # A folder may be shared.
_DRAFT = re.compile(rf"\..+\.{_HOST}-(\d+)-[0-9a-f]{{8}}\.tmp")


@contextmanager
def atomic_writer(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` if the block ends without an error."""
    target = Path(path).resolve()
    _remove_abandoned_drafts(target)
    draft = target.with_name(f".{target.name}.{_HOST}-{os.getpid()}-{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():  # A private file stays private.
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _remove_abandoned_drafts(target: Path) -> None:
    """Those in the target's folder whose writer was killed."""
    for path in target.parent.glob(".*.tmp"):
        if (match := _DRAFT.fullmatch(path.name)) and not psutil.pid_exists(int(match[1])):
            with suppress(OSError):
                path.unlink()
