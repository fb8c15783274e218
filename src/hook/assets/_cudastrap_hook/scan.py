"""Which libraries a Linux binary names, whether it links them or opens them later."""

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    Answer = TypeVar("Answer")

CACHE_FORMAT = 2
CACHE_LIMIT = 2000
PIECE = 1 << 22
LONGEST = 1024
SECTION_SIZE = 64
# Whatever cannot be part of a file name or a search path becomes a NUL.
WORDS = bytes(c if bytes([c]).isalnum() or c in b"_+-./${}" else 0 for c in range(256))


def names_in(folder: str) -> "list[str]":
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _number(data: bytes, start: int, size: int) -> int:
    return int.from_bytes(data[start : start + size], "little")


def _text_pieces(file: int) -> "Iterator[bytes]":
    """The sections that hold strings, in pieces that overlap. GPU code and the rest are never read."""
    header, length = os.pread(file, 64, 0), os.fstat(file).st_size
    if not header.startswith(b"\x7fELF\x02\x01"):
        return
    table = os.pread(file, _number(header, 60, 2) * SECTION_SIZE, min(_number(header, 40, 8), length))
    sections = [
        (_number(table, at, 4), min(_number(table, at + 24, 8), length), _number(table, at + 32, 8))
        for at in range(0, len(table), SECTION_SIZE)
    ]
    for _, names, _ in sections[_number(header, 62, 2) :][:1]:
        titles = os.pread(file, 1 << 16, names)
        for title, start, size in sections:
            if titles.startswith((b".dynstr\0", b".rodata\0"), title):
                end = min(start + size, length)
                for at in range(start, end, PIECE):
                    yield os.pread(file, min(PIECE + LONGEST, end - at), at)


def _words_with(text: bytes, mark: bytes) -> "Iterator[str]":
    at = text.find(mark)
    while at >= 0:
        before = text[max(at - LONGEST, 0) : at].translate(WORDS).rpartition(b"\0")[2]
        after = text[at : at + LONGEST].translate(WORDS).partition(b"\0")[0]
        yield (before + after).decode()
        at = text.find(mark, at + len(after))


def _read(path: str) -> "tuple[set[str], list[str]]":
    """The names of libraries in a file, and the folders near it in which it looks for them."""
    here = os.path.dirname(path)
    names, folders = set(), [here]
    with open(path, "rb") as file:
        for text in _text_pieces(file.fileno()):
            names |= {word.rpartition("/")[2].rstrip(".") for word in _words_with(text, b".so")}
            for word in _words_with(text, b"ORIGIN"):
                if word.startswith(("$ORIGIN", "${ORIGIN}")):
                    folders.append(here + word.partition("ORIGIN")[2].lstrip("}"))
    return {name for name in names if name.startswith("lib")}, folders


class Scanner:
    """Keeps its answers in a file, so that a later import costs a few calls of stat."""

    def __init__(self, cache: str) -> None:
        self.cache = cache
        self.files: dict[str, tuple[set[str], list[str]]] = {}
        self.answers: dict[str, tuple[tuple[int, ...], Any]] = {}
        try:
            with open(cache, "rb") as file:
                version, answers = marshal.loads(file.read())
            if version == CACHE_FORMAT and len(answers) < CACHE_LIMIT:
                self.answers = answers
        except (OSError, EOFError, ValueError, TypeError):
            pass

    def remember(self, path: str, work_out: "Callable[[], Answer]") -> "Answer | None":
        """An answer about a file or a folder, which holds until that or its parent changes."""
        try:
            status = os.stat(path)
            stamp = (status.st_size, status.st_mtime_ns, os.stat(os.path.dirname(path)).st_mtime_ns)
            if path not in self.answers or self.answers[path][0] != stamp:
                self.answers[path] = (stamp, work_out())
                self.save()
        except (OSError, ValueError):
            return None  # loading it will say what is wrong
        answer: Answer = self.answers[path][1]
        return answer

    def scan(self, path: str) -> "tuple[list[str], list[str]]":
        """For a file and the libraries that come with it: the names that they lack, and their own paths."""
        return self.remember(path, lambda: self.follow(path)) or ([], [])

    def follow(self, path: str) -> "tuple[list[str], list[str]]":
        here = os.path.dirname(path)
        # A plug-in such as libggml-cuda.so is found by listing its folder, so no file names it.
        plug_ins = [n for n in names_in(here) if n.startswith("lib") and ("-cuda" in n or "_cuda" in n)]
        found = {
            os.path.basename(path): path,
            **{name: f"{here}/{name}" for name in plug_ins if ".so" in name},
        }
        waiting, lacking, inherited = list(found.values()), set(), []
        for each in waiting:
            if each not in self.files:
                self.files[each] = _read(each) if os.path.isfile(each) else (set(), [])
            names, folders = self.files[each]
            inherited += [folder for folder in folders if folder not in inherited]
            for name in sorted(names - found.keys()):
                copy = next((f"{at}/{name}" for at in inherited if os.path.isfile(f"{at}/{name}")), "")
                if copy:
                    found[name] = os.path.abspath(copy)
                    waiting.append(found[name])
                else:
                    lacking.add(name)
        return sorted(lacking - found.keys()), list(found.values())

    def save(self) -> None:
        temporary = f"{self.cache}.{os.getpid()}"
        try:
            with open(temporary, "wb") as file:
                file.write(marshal.dumps((CACHE_FORMAT, self.answers)))
            os.replace(temporary, self.cache)
        except OSError:
            pass  # a read-only environment is read each time
