"""What a visitor is told: of an error, and of the server's files."""

import logging
import re
from collections.abc import Container
from itertools import count
from pathlib import PureWindowsPath

import gradio as gr

from affordance.errors import InputError, ModelError

_ROOT = r"(?:/|[A-Za-z]:[\\/]|\\\\)"
_ABSOLUTE_PATH = re.compile(rf"(?<=“){_ROOT}[^”]+|(?<=['\"]){_ROOT}[^'\"]+|(?<![^\s(]){_ROOT}\S+")


def error_message(error: Exception) -> str:
    """Whatever is kept from the visitor goes to the server's log."""
    if isinstance(error, gr.Error):  # ZeroGPU's, such as a spent quota
        return f"{error.title}: {error.message!s}"
    expected = isinstance(error, InputError | ModelError)
    message = str(error) if expected else "That failed; the server's log says why."
    message = _ABSOLUTE_PATH.sub(lambda path: public_name(path[0]), message)
    if message != str(error):
        logging.getLogger(__name__).error("%s", error, exc_info=None if expected else error)
    return message


def public_name(path: str) -> str:
    """Of an absolute path, its last name, after either kind of slash."""
    return PureWindowsPath(path).name if re.match(_ROOT, path) else path


def model_label(name: str) -> str:
    return "trained" if name == "default" else name


def unique_name(name: str, taken: Container[str]) -> str:
    numbered = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(candidate for candidate in numbered if candidate not in taken)
