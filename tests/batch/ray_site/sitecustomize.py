"""Runs in each process of test_ray.py's cluster: `Painter` for the model, and a log of events."""

import os
import signal
import sys
from pathlib import Path
from types import ModuleType

LOG = Path(os.environ["RAY_TEST_LOG"])


def note(event):
    with LOG.open("a") as file:
        file.write(f"{event} {os.getpid()}\n")


def stay_on_loopback(event, args):
    if event in ("socket.connect", "socket.bind", "socket.getaddrinfo"):
        place = args if event == "socket.getaddrinfo" else args[1]
        if isinstance(place, tuple) and place[0] not in ("127.0.0.1", "::1", "localhost"):
            note(f"outside:{event}:{place[0]}")
            raise PermissionError(place)


def grounder(name):
    if name != "Grounder":
        raise AttributeError(name)
    from unittest.mock import Mock

    from painted import Painter

    class Mortal(Painter):
        def load(self, *_, **__):
            note("loaded")
            return self

        def ground(self, photo, phrase, *words, **more):
            # With one of this photo's results written, and the other's folder claimed.
            if (photo.width, phrase) == (43, "cut") and "killed" not in LOG.read_text():
                note("killed")
                os.kill(os.getpid(), signal.SIGKILL)
            return super().ground(photo, phrase, *words, **more)

    return Mortal(Mock())


sys.addaudithook(stay_on_loopback)
sys.modules["affordance.grounder"] = module = ModuleType("affordance.grounder")
module.__getattr__ = grounder
