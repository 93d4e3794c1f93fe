"""The answered frames as a clip, with each region in its id's colour."""

import warnings
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image
from pycocotools.mask import decode

from affordance.inputs.clips import ClipFrame

with warnings.catch_warnings(action="ignore"):  # that it draws without OpenCV
    import supervision as sv

_COLOURS = sv.ColorPalette.from_matplotlib("tab10", 10)
_TICK = Fraction(1, 1000)
"""In seconds."""
_ALONE = 1000
"""The ticks for which an only frame is shown."""
_BT601 = 6
"""FFmpeg's number for the colour matrix that it converts by. Players guess another for HD."""


def write_overlay(path: Path, answers: Iterable[tuple[dict[str, Any], ClipFrame]]) -> None:
    """H.264 in MP4. Each frame keeps its time, so it plays at the clip's own pace."""
    with av.open(str(path), "w", "mp4", options={"movflags": "faststart"}) as container:
        # With B-frames, a clip of uneven frame times states a wrong length.
        stream = container.add_stream("libx264", options={"preset": "veryfast", "bf": "0"})
        stream.codec_context.time_base, stream.codec_context.colorspace = _TICK, _BT601
        tick = -_ALONE
        for line, frame in answers:
            picture = marked(frame.image, line["regions"])
            if tick < 0:  # H.264's colour needs even sides
                stream.width, stream.height = (side + side % 2 for side in picture.size)
            encoded = av.VideoFrame.from_image(picture)
            encoded.pts, encoded.time_base = max(tick + 1, round(frame.time / _TICK)), _TICK
            gap, tick = encoded.pts - tick, encoded.pts
            container.mux(stream.encode(encoded))
        for packet in stream.encode():
            packet.duration = gap  # or the last frame would flash by
            container.mux(packet)


def marked(image: Image.Image, regions: list[dict[str, Any]]) -> Image.Image:
    """A line's regions, tinted and labelled with their id and part, and a dot on each point."""
    if not regions:
        return image
    found = sv.Detections(
        np.array([region["box"] for region in regions]),
        np.array([decode(region["segmentation"]) for region in regions], bool),
        tracker_id=np.array([region["id"] for region in regions]),
    )
    points = sv.Detections(np.array([region["point"] * 2 for region in regions], float))
    labels = [f"{region['id']} {region['part']}".strip() for region in regions]
    scale, by_id = max(0.4, max(image.size) / 1600), sv.ColorLookup.TRACK
    image = sv.MaskAnnotator(_COLOURS, 0.6, by_id).annotate(image.copy(), found)
    tags = sv.LabelAnnotator(
        _COLOURS, by_id, text_scale=scale, text_padding=round(6 * scale), smart_position=True
    )
    dots = sv.DotAnnotator(
        sv.Color.WHITE, round(7 * scale), color_lookup=sv.ColorLookup.INDEX, outline_thickness=1
    )
    return dots.annotate(tags.annotate(image, found, labels), points)
