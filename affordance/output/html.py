"""What all HTML shares. Text is escaped, and pictures travel inside it, so none is a file."""

import base64
from pathlib import Path

import jinja2
from PIL import Image

from affordance.drawing.colours import LEGEND
from affordance.drawing.maps import encoded
from affordance.output.wording import counted


def templates(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["source"] = _source
    environment.filters["counted"] = counted
    environment.globals["GRADIENT"] = ",".join(f"#{bytes(colour).hex()}" for colour in LEGEND[::17])
    return environment


def _source(picture: Image.Image | Path) -> str:
    """A `data:` URL for a picture, or for a JPEG file."""
    data = (
        picture.read_bytes() if isinstance(picture, Path) else encoded(picture, "JPEG", quality=88)
    )
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
