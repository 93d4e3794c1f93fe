import pytest

from affordance import InputError
from affordance.inputs import read_action, read_phrase, read_phrases


@pytest.mark.parametrize(
    ("typed", "actions"),
    [
        ("stir, hold", ["stir", "hold"]),
        ("Stir, hold, and pour.", ["stir", "hold", "pour"]),
        ("stirring; holding", ["stirring", "holding"]),
        ("mug, knife", ["mug", "knife"]),
        ("open the safe, close the door", ["open the safe", "close the door"]),
        ("cut, sit on, where do I hold it?", ["cut", "sit on", "where do i hold it"]),
        ("where do I sit?, how do I steer?", ["where do i sit", "how do i steer"]),
    ],
)
def test_a_list_is_parted_and_refused_where_one_result_is_returned(typed, actions):
    assert read_phrases(typed) == actions
    with pytest.raises(InputError, match=f"{len(actions)} actions; ask for each.*{actions[-1]}"):
        read_action(typed)


@pytest.mark.parametrize(
    "typed",
    [
        "To cut bread, where do I hold it?",
        "cut the bread, what should I use?",
        "My hands are wet, what can I use?",
        "it is dark in here; help me read",
        "grab the tall, clear glass",
        "pick up the big, red mug",
        "hold the knife, not the blade",
        "hold the knife, facing away from you",
        "hold the knife, don't touch the blade",
        "open, please",
        "oops, juice all over the counter",
        "robot, grab the cup",
        "thirsty, need a drink",
        "the mug, second from the left",
        "pour 1,000 ml",
        "pick\nup",
        "cut,",
    ],
)
def test_a_sentence_stays_whole(typed):
    assert read_phrases(typed) == [read_action(typed)] == [read_phrase(typed)]
