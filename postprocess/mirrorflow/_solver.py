"""Takes the solver's events, and tells them as Python's users expect."""

import json
import time
from collections.abc import Mapping
from typing import IO, Any, NoReturn

import numpy as np
from tqdm import tqdm

from mirrorflow._errors import BAD_INPUT, EntropyWarning, InputError, SolverError, warn

SWITCHES = ("overwrite", "resume", "quiet", "successive", "warm-start", "share-ranks")
BAR_DELAY = 1.0  # seconds of work before a progress bar shows


def _spelling(part: Mapping[str, str], files: Mapping[str, str]) -> str:
    """Python's name for a part of a message."""
    kind, name, value = part["kind"], part["name"], part["value"]
    match kind, name:
        case "file", _ if name in files:
            return files[name]
        case "array", _ if name in files:
            return f"{value} of {files[name]}"
        case "command", _:
            return f"mirrorflow.{name}"
        case "override", _:
            return name if name == "data" else f'overrides["{name}"]'
        case "option", "set":
            return f"the override {value.replace('=', ' = ', 1)}"
        case "option", "vary":
            return f'vary["{value.partition("=")[0]}"]'
        case "option", _:
            value = "True" if name in SWITCHES else f'"{value}"' if value[:1].isalpha() else value
            return name.replace("-", "_") + f"={value}" * bool(value)
    return part["text"]


class Listener:
    """It shows one bar, prints some lines, and keeps what went wrong.

    `files` has the argument that each of some files stands for.
    """

    def __init__(self, files: Mapping[str, str], every_line: bool, quiet: bool) -> None:
        self.outputs = np.empty(0)
        self._files, self._every_line, self._quiet = files, every_line, quiet
        self._start = self._shown = time.monotonic()
        self._bar: tqdm[NoReturn] | None = None
        self._part, self._parts, self._title, self._member = 0, 1, "", ""
        self._notes: set[str] = set()
        self._warnings: dict[str, type[Warning]] = {}
        self._error: dict[str, Any] = {}

    def read(self, line: bytes, stream: IO[bytes]) -> None:
        """PETSc's own options, such as -log_view, print plain lines."""
        text = line.decode(errors="replace").removesuffix("\n")
        event: dict[str, Any] = {"event": "line", "text": text}
        if text.startswith('{"event":'):
            event = json.loads(text)
        if "parts" in event:
            words = "".join(_spelling(part, self._files) for part in event["parts"])
            event["message" if "message" in event else "text"] = words
        match event:
            case {"event": "outputs", "count": count}:
                self.outputs = np.frombuffer(bytearray(stream.read(8 * count)))
            case {"event": "progress", "done": done, "left": left, "text": text}:
                # A notebook stores every update of the bar.
                if self._bar is None or time.monotonic() - self._shown > BAR_DELAY / 5:
                    self._show(done, self._title + f"{left} left  {text}" * (self._parts == 1))
            case {"event": "member", "index": index, "count": count, "name": name}:
                self._part, self._parts, self._member = index, count, f"{name}: "
                self._title = f"run {index + 1} of {count}: {name} "
                self._show(0, self._title)
            case {"event": "level", "name": name}:
                self._title = f"{name}: "
                self._show(0, self._title)
            case {"event": "note", "text": text} | {"severity": "note", "message": text}:
                if text not in self._notes and not self._quiet:
                    tqdm.write(f"note      {text}")
                self._notes.add(text)
            case {"event": "line", "text": text} if self._every_line:
                self.close()  # the run has left its steps
                tqdm.write(text)
            case {"event": "diagnostic", "message": message, "concerns": concerns}:
                category = EntropyWarning if concerns == "entropy" else UserWarning
                self._warnings[self._member + message] = category
            case {"event": "error"}:
                self._error = event

    def conclude(self, status: int, otherwise: str) -> None:
        """Warns, and raises the solver's error. Without one, MPI or the system may have spoken."""
        for warning, category in self._warnings.items():
            warn(warning, category)
        if status == 0:
            return
        message = self._error.get("message", otherwise.strip())
        kind = InputError if status == BAD_INPUT else SolverError
        message = message or f"the solver ended with status {status}"
        raise kind(message, status, self._error.get("code"), self._error.get("fields"))

    def _show(self, done: float, text: str) -> None:
        if self._bar is None:
            if self._quiet or time.monotonic() - self._start < BAR_DELAY:
                return
            self._bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", leave=False)
        self._bar.n = (self._part + done) / self._parts
        self._bar.set_description_str(text)
        self._shown = time.monotonic()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
