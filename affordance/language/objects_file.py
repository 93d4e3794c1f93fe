"""A user's own objects, which join the parts table. The format is in docs/own-objects.md."""

import codecs
import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from affordance.errors import InputError
from affordance.files import StrPath
from affordance.hashes import file_digest
from affordance.inputs import limits, read_phrase
from affordance.inputs.photos import photo_size
from affordance.language.table import KINDS, Entry, Part, read_descriptions, read_table

_PART = "“name | actions” or “name | kind | size | actions”"
_PHOTOS = re.compile(r"photos?\s*:(.*)", re.IGNORECASE)
_COMMENT = re.compile(r"^\s*#.*|\s#(\s.*)?$")


class ExamplePhoto(NamedTuple):
    entry: int
    """Its object's place in `ObjectsFile.table`."""
    path: Path
    sha256: str


@dataclass(frozen=True, eq=False)
class ObjectsFile:
    sha256: str
    table: tuple[Entry, ...]
    """The shipped objects that none of the user's replaces, and then the user's."""
    descriptions: dict[str, tuple[str, ...]]
    """As `read_descriptions`, for this table."""
    examples: tuple[ExamplePhoto, ...]


@dataclass
class _Listed:
    """An object as it was typed. A part's share is its size, or 0 without one."""

    line: int
    names: tuple[str, ...]
    parts: list[Part] = field(default_factory=list)
    photos: list[Path] = field(default_factory=list)


def read_objects(path: StrPath) -> ObjectsFile:
    """Checks the example photos too, and loads no model."""
    data = _bytes_of(path)
    listed = _parse(Path(path), _decoded(path, data))
    table, heirs = _joined([_entry(Path(path), one) for one in listed])
    descriptions = {
        sentence: tuple(dict.fromkeys(new for name in names for new in heirs.get(name, [name])))
        for sentence, names in read_descriptions().items()
    }
    examples = [
        ExamplePhoto(n, photo.absolute(), file_digest(photo))
        for n, one in enumerate(listed, len(table) - len(listed))
        for photo in one.photos
    ]
    return ObjectsFile(hashlib.sha256(data).hexdigest(), table, descriptions, tuple(examples))


def objects_label(sha256: str) -> str:
    """For the name of a model that has that file's objects."""
    return f"objects={sha256[:12]}"


def _bytes_of(path: StrPath) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limits.MAX_OBJECTS_BYTES + 1)
    except OSError as error:
        raise InputError(f"The objects file “{path}” cannot be read: {error.strerror}.") from None
    except TypeError:
        raise InputError(f"The objects must be a file's path, not {type(path).__name__}.") from None
    if len(data) > limits.MAX_OBJECTS_BYTES:
        raise InputError(f"“{path}” is over the {limits.MAX_OBJECTS_BYTES:,} bytes that are read.")
    return data


def _decoded(path: StrPath, data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell writes it
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        with _at(path, data.count(b"\n", 0, error.start) + 1):
            raise InputError("This is not UTF-8 text; save the file as plain UTF-8.") from None


def _parse(path: Path, text: str) -> list[_Listed]:
    listed: list[_Listed] = []
    indent = None  # of the line before, within one object
    for number, typed in enumerate(re.split("\r\n?|\n", text), 1):
        if not (line := _COMMENT.sub("", typed).strip()):
            indent = indent if typed.strip() else None
            continue
        before, indent = indent, len(typed) - len(typed.lstrip())
        with _at(path, number):
            if not (photos := _PHOTOS.fullmatch(line)) and "|" not in line:
                if before is not None and indent >= before:
                    raise InputError(
                        f"A part is {_PART}. If this is a new object, put a blank line before it."
                    )
                listed.append(_Listed(number, _names(line, listed)))
            elif not listed:
                raise InputError("The object's name must come first, on a line of its own.")
            elif photos:
                _add_photos(listed, path.parent, photos[1])
            else:
                listed[-1].parts.append(_part(line, listed[-1].parts))
    if not listed:
        raise InputError(f"“{path}” lists no objects; give a name, and under it {_PART}.")
    return listed


def _names(line: str, listed: Sequence[_Listed]) -> tuple[str, ...]:
    if not (names := _phrases(line.replace("=", ","))):
        raise InputError("The object has no name.")
    if earlier := next((one for one in listed if one.names[0] == names[0]), None):
        raise InputError(f"“{names[0]}” is already on line {earlier.line}.")
    return names


def _part(line: str, earlier: Sequence[Part]) -> Part:
    name, *middle, uses = (cell.strip() for cell in line.split("|"))
    if len(middle) not in (0, 2):
        raise InputError(f"This has {len(middle) + 2} fields, and a part is {_PART}.")
    if len(names := _phrases(name)) != 1:
        raise InputError("A part has one name, before the first “|”.")
    if any(part.name == names[0] for part in earlier):
        raise InputError(f"The object already has a part “{names[0]}”.")
    if not uses:
        raise InputError(f"Say what “{names[0]}” is for, or write “-” for nothing.")
    main, _, other = uses.partition(";")
    actions = _phrases(main)
    kind, size = middle or ("", "")
    if kind and kind.lower() not in KINDS:
        raise InputError(f"“{kind}” is no kind of part; use one of {', '.join(KINDS)}.")
    kind = kind.lower() or _usual_kind(names[0], actions)
    return Part(names[0], kind, _size(size), actions, _phrases(other.replace(";", ",")))


def _size(text: str) -> float:
    try:
        size = float(text.removesuffix("%")) if text else 0
    except ValueError:
        size = math.nan
    if text and not 0 < size <= 100:
        raise InputError(f"The size is “{text}”, and must be a percentage above 0, such as 25.")
    return size


def _phrases(text: str) -> tuple[str, ...]:
    """Spelt as a typed phrase will be."""
    typed = [piece.strip() for piece in text.split(",") if piece.strip(" \t-")]
    for piece in typed:
        if not any(map(str.isalpha, piece)):
            raise InputError(f"“{piece}” stands where a name or an action belongs.")
        if len(piece) > limits.MAX_NAME_CHARACTERS:
            raise InputError(
                f"Keep a name or an action to {limits.MAX_NAME_CHARACTERS} characters."
            )
    return tuple(dict.fromkeys(map(read_phrase, typed)))


def _usual_kind(name: str, actions: Sequence[str]) -> str:
    """That of the shipped parts which share the most with it, of its name and its actions."""
    votes: Counter[tuple[int, str]] = Counter()
    for part in (part for entry in read_table() for part in entry.parts):
        named = part.name.split()[-1] == name.split()[-1]
        if shared := 2 * named + any(action in part.actions for action in actions):
            votes[shared, part.kind] += 1
    return max(votes, key=lambda vote: (vote[0], votes[vote]), default=(0, "other"))[1]


def _add_photos(listed: Sequence[_Listed], folder: Path, text: str) -> None:
    if not (names := [name.strip().strip("\"'") for name in text.split(",") if name.strip()]):
        raise InputError("Name one or more photos here, with commas between them.")
    if sum(len(one.photos) for one in listed) + len(names) > limits.MAX_EXAMPLE_PHOTOS:
        raise InputError(f"A file may list {limits.MAX_EXAMPLE_PHOTOS} photos at most.")
    for name in names:
        photo_size(path := folder / Path(name).expanduser())
        listed[-1].photos.append(path)


def _entry(path: Path, one: _Listed) -> Entry:
    """Parts without a size share what the others leave."""
    if not any(part.actions for part in one.parts):
        with _at(path, one.line):
            raise InputError(f"“{one.names[0]}” has no part with an action; add {_PART} below it.")
    listed, (first, *others) = one.parts, one.parts
    if not (others or first.name in ("whole", "body", *one.names) or first.share == 100):
        listed = [first, Part("body", "body", 0, ())]  # a lone part would stand for the whole
    sizes = [part.share for part in listed]
    sizes = [size or max(100 - sum(sizes), 5) / sizes.count(0) for size in sizes]
    parts = (replace(p, share=size / sum(sizes)) for p, size in zip(listed, sizes, strict=True))
    return Entry(one.names, tuple(parts))


def _joined(own: Sequence[Entry]) -> tuple[tuple[Entry, ...], dict[str, list[str]]]:
    """The table with the user's objects, and for each object that they replace, their names.

    One that is replaced leaves its names to them. Beside them it would take half their score.
    """
    kept, heirs, own = [], {}, list(own)
    typed = [entry.names for entry in own]
    for entry in read_table():
        names = [name.replace("-", " ") for name in entry.names]
        same = [n for n, new in enumerate(typed) if new[0] in names or names[0] in new]
        for n in same:
            own[n] = replace(own[n], names=tuple(dict.fromkeys([*own[n].names, *names])))
        if same:
            heirs[entry.name] = [own[n].name for n in same]
        else:
            kept.append(entry)
    return (*kept, *own), heirs


@contextmanager
def _at(path: StrPath, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"“{path}”, line {line}: {error}") from None
