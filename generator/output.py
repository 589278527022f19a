"""Compares rendered files with the output folder, and brings the folder up to date."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from .errors import GeneratorError
from .render import BANNER


def differences(files: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Each path that is 'missing', 'outdated' or an 'orphan'."""
    present = {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    found = dict.fromkeys(present - files.keys(), "orphan")
    for name, text in files.items():
        if name not in present:
            found[name] = "missing"
        elif (folder / name).read_bytes() != text.encode():
            found[name] = "outdated"
    return dict(sorted(found.items()))


def update(files: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Touches only what differs, so that builds stay incremental. Returns the differences."""
    found = differences(files, folder)
    for name, state in found.items():
        if state != "missing" and BANNER.encode() not in (folder / name).read_bytes()[:200]:
            raise GeneratorError(
                f"{folder / name}: this file was not generated, so nothing was changed\n"
                "  fix: move it away, or choose another output folder"
            )
    # Every new text is on disk before the first is put in place, in case the disk fills.
    drafts = {name: (folder / name).with_name(f".{Path(name).name}.new") for name in found}
    try:
        for name in found.keys() & files.keys():
            drafts[name].parent.mkdir(parents=True, exist_ok=True)
            drafts[name].write_bytes(files[name].encode())
    except OSError as error:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
        raise GeneratorError(f"{error.filename or folder}: {error.strerror}") from None
    for name, draft in drafts.items():
        if name in files:
            draft.replace(folder / name)
        else:
            (folder / name).unlink()
    return found
