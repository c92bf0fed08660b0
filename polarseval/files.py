"""Writing files so that none is ever half-written."""

import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

from polarseval.errors import EvalError


def write_all(files: Mapping[Path, bytes]) -> None:
    """Write each beside its place, and only then move them all in, in order."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            place = path.resolve()  # through a link, not over it
            place.parent.mkdir(parents=True, exist_ok=True)
            if place.exists():
                place.open("ab").close()  # a folder or a read-only file fails here, before anything has changed
            drafts[place] = place.with_name(f".{secrets.token_hex(8)}.tmp")
            drafts[place].write_bytes(content)
            if place.exists():
                shutil.copymode(place, drafts[place])
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise EvalError(f"Cannot write {str(path)!r}: {error.strerror}. Choose another path.") from error
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
