"""What the command, the figure and the page say alike."""

from collections import Counter
from collections.abc import Sequence

from affordance.regions import Region
from affordance.result import DetectedObject


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def places(count: int) -> str:
    return counted(count, "place")


def region_name(region: Region) -> str:
    """Such as "mug: handle"; empty where the method names nothing."""
    return ": ".join(filter(None, (region.object, part_name(region.part))))


def part_name(part: str) -> str:
    """Empty for an object that is meant as a whole."""
    return "" if part == "whole" else part


def object_names(objects: Sequence[DetectedObject]) -> dict[int, str]:
    """By `id`. Objects that share a name, or have none, are told apart by their number."""
    counts = Counter(item.name for item in objects)
    return {
        item.id: item.name
        if item.name and counts[item.name] == 1
        else f"{item.name or 'object'} #{item.id + 1}"
        for item in objects
    }
