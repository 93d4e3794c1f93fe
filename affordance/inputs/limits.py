"""The most that one query may hold. Each limit lies above real use."""

from affordance.settings import MAX_OBJECTS

MAX_PIXELS = 210_000_000
"""A phone's "200 megapixels" are up to 16,384 × 12,288."""
MAX_SIDE = 65_535
MAX_UPLOAD_BYTES = 50_000_000
"""For the page and its API. A file on the user's own disk may be larger."""
MAX_PHRASE_CHARACTERS = 200
MAX_VERBS = 8
MAX_BOXES = MAX_OBJECTS
MAX_OBJECTS_BYTES = 50_000
"""Of a file of the user's own objects: some 300 of them."""
MAX_NAME_CHARACTERS = 60
"""Of an object, a part or an action in that file."""
MAX_EXAMPLE_PHOTOS = 100
