"""`affordance bench --all`: each feature, timed through each interface."""

from affordance.ui.examples import find_examples

SHIPPED = {path.stem: path for path, _ in find_examples(None)}
PLAIN, CLUTTERED = SHIPPED["coffee"], SHIPPED["motorcycle_left"]
