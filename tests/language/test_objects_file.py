import hashlib

import pytest
from PIL import Image

from affordance import InputError
from affordance.language.objects_file import read_objects
from affordance.language.table import read_table

CLEAN = "zorblat = zorb\n  handle | hold, pick up; carry\n  blade | cut\n\nquux\n  lid | open\n"


@pytest.fixture
def read(tmp_path):
    def run(text):
        (tmp_path / "lab.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_objects(tmp_path / "lab.txt")

    return run


def test_objects_follow_the_shipped_ones(read):
    objects = read(CLEAN)
    *shipped, zorblat, quux = objects.table
    assert tuple(shipped) == read_table() and zorblat.names == ("zorblat", "zorb")
    assert [(p.name, p.kind, p.share) for p in zorblat.parts + quux.parts] == [
        ("handle", "grip", 0.5),
        ("blade", "edge", 0.5),
        ("lid", "cover", 0.5),
        ("body", "body", 0.5),
    ]
    assert (zorblat.parts[0].actions, zorblat.parts[0].other_actions) == (
        ("hold", "pick up"),
        ("carry",),
    )
    assert objects.sha256 == hashlib.sha256(CLEAN.encode()).hexdigest()


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper().replace("PICK UP", "Pick_Up,").replace("  ", "\t"),
        CLEAN.replace("\n\n", "\n"),
        CLEAN.replace("  ", ""),
        "# Ours\n\n"
        + CLEAN.replace("cut\n", "cut  # sharp\n  # tip | poke\n").replace("b\n", "b\n\n"),
        CLEAN.replace("blade |", "blade | Edge | 50% |").replace("lid |", "lid | | |"),
    ],
)
def test_it_reads_the_same_however_it_is_saved(read, typed):
    assert read(typed).table == read(CLEAN).table


def test_parts_without_a_size_share_the_rest(read):
    parts = read("zorblat\n a | grip | 70 | hold\n b | cut\n c | -").table[-1].parts
    assert [part.share for part in parts] == pytest.approx([0.7, 0.15, 0.15])


def test_only_a_part_called_so_is_the_whole(read):
    assert [len(read(f"zorb\n {name} | hold").table[-1].parts) for name in ("whole", "knob")] == [
        1,
        2,
    ]


def test_an_object_replaces_its_namesake_and_inherits_its_names_and_descriptions(read):
    objects = read("pipette\n  plunger | press")
    assert "micropipette" not in {entry.name for entry in objects.table}
    assert objects.table[-1].names == ("pipette", "micropipette")
    described = {name for names in objects.descriptions.values() for name in names}
    assert "pipette" in described and described <= {entry.name for entry in objects.table}


def test_photos_lie_beside_the_file_and_belong_to_their_object(read, tmp_path):
    for name in "a 1.png", "b#2.png":
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    objects = read(CLEAN + '  Photos: "a 1.png", b#2.png')
    assert [(objects.table[one.entry].name, one.path.name) for one in objects.examples] == [
        ("quux", "a 1.png"),
        ("quux", "b#2.png"),
    ]


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("tip | poke", 1, "name must come first"),
        ("zorb\n  tip: poke\n  grip | hold", 2, "A part is"),
        ("zorb\n  grip | hold\n  tip: poke\n  lid | open", 3, "A part is"),
        ("zorb\n  tip | point | poke", 2, "3 fields"),
        ("zorb\n  tip | pointy | 5 | poke", 2, "no kind of part"),
        ("zorb\n  tip | point | big | poke", 2, "percentage"),
        ("zorb\n  tip | point | 0 | poke", 2, "percentage"),
        ("zorb\n  tip | point | nan | poke", 2, "percentage"),
        ("zorb\n  tip | 20", 2, "“20” stands where"),
        ("zorb\n  tip |", 2, "what “tip” is for"),
        ("zorb\n  | poke", 2, "one name"),
        ("zorb\n  tip | poke\n  Tip | dip", 3, "already has"),
        ("zorb\n  tip | poke\n\nZorb\n  tip | dip", 4, "already on line 1"),
        ("zorb\n  tip | poke\n\nquux\n", 4, "no part with an action"),
        ("zorb\n  tip | " + "poke " * 20, 2, "60 characters"),
        ("zorb\n  tip | poke\n  photos: gone.jpg", 3, "gone.jpg” does not exist"),
        ("zorb\n  tip | poke\n  photos: lab.txt", 3, "not an image"),
        ("zorb\n  tip | poke\n  photos: " + "a.jpg," * 101, 3, "100 photos"),
        ("zorb\n  tip | poke\n  lid | sauté".encode("cp1252"), 3, "UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, line, cause):
    with pytest.raises(InputError, match=f"lab.txt”, line {line}: .*{cause}"):
        read(text)


@pytest.mark.parametrize("size, cause", [(1, "no objects"), (50_001, "50,000")])
def test_an_empty_or_huge_file_is_refused(read, size, cause):
    with pytest.raises(InputError, match=cause):
        read("#" * size)
