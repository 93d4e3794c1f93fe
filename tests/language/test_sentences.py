"""What the trained reader makes of each kind of sentence. A field that is not listed is empty."""

import pytest
import torch

from affordance.inputs import read_phrase
from affordance.language.mending import mend_spans
from affordance.language.packing import packed_vectors
from affordance.language.parsing import Parse, parse
from affordance.language.tagger import TAGS, Span

KINDS = {
    "an action": {
        "sit": dict(action="sit"),
        "sitting on": dict(action="sit on"),
        "cutting": dict(action="cut"),
        "writing": dict(action="write"),
        "carries": dict(action="carry"),
        "place": dict(action="place"),
        "saw": dict(action="saw"),
        "Where do I hold it?": dict(action="hold"),
        "where is it held": dict(action="hold"),
        "which part is used for pouring": dict(action="pour"),
    },
    "with its object or part": {
        "open the drawer": dict(action="open", noun="drawer"),
        "pick the mug up": dict(action="pick up", noun="mug"),
        "turn the tap off": dict(action="turn off", noun="tap"),
        "how to pry open a can": dict(action="pry open", noun="can"),
        "can you open the can": dict(action="open", noun="can"),
        "which part of the saw cuts": dict(action="cut", noun="saw"),
        "hold the mug by the rim": dict(action="hold", noun="mug", part="rim"),
        "press the power button on the laptop": dict(
            action="press", noun="laptop", part="power button"
        ),
        "hold the flux capacitor": dict(action="hold", noun="flux capacitor"),
    },
    "a noun": {
        "the toaster": dict(noun="toaster"),
        "watering can": dict(noun="watering can"),
        "the orange": dict(noun="orange"),
        "the handle": dict(part="handle"),
        "knife blade": dict(noun="knife", part="blade"),
        "the back of the chair": dict(noun="chair", part="back"),
    },
    "a function or a need": {
        "What can I use to tighten a screw?": dict(action="tighten", patient="screw"),
        "something to write with": dict(action="write"),
        "I'm thirsty": dict(purpose="i'm thirsty"),
        "my phone is dead": dict(purpose="my phone is dead"),
    },
    "the tool and what it acts on": {
        "cut the bread": dict(action="cut", patient="bread"),
        "cut with the knife": dict(action="cut", noun="knife"),
        "stir the soup with the ladle": dict(action="stir", noun="ladle", patient="soup"),
    },
    "a purpose and a step": {
        "To slice a tomato, where do I grip it?": dict(action="grip", purpose="slice a tomato"),
        "to get the milk, open the fridge": dict(
            action="open", noun="fridge", purpose="get the milk"
        ),
    },
    "colour, material and size": {
        "fill the yellow jug": dict(action="fill", noun="jug", looks=("yellow",)),
        "orange cup": dict(noun="cup", looks=("orange",)),
        "grab the wooden tray": dict(action="grab", noun="tray", looks=("wooden",)),
        "lift the biggest pot": dict(action="lift", noun="pot", places=["large"]),
        "the glass bowl": dict(noun="bowl", looks=("glass",)),
        "the bowl of the glass": dict(noun="glass", part="bowl"),
        "the red one": dict(looks=("red",)),
    },
    "a place": {
        "open the right drawer": dict(action="open", noun="drawer", places=["right"]),
        "take the bottle in front": dict(action="take", noun="bottle", places=["front"]),
        "grab the nearest glass": dict(action="grab", noun="glass", places=["front"]),
        "the middle chair": dict(noun="chair", places=["middle"]),
        "the second jar from the left": dict(noun="jar", places=["left"], ordinal=2),
        "the tenth cup from the right": dict(noun="cup", places=["right"], ordinal=10),
    },
    "a relation": {
        "the mug beside the keyboard": dict(noun="mug", relations=[("near", "keyboard")]),
        "the fork to the left of the plate": dict(noun="fork", relations=[("leftof", "plate")]),
        "the box under the desk": dict(noun="box", relations=[("below", "desk")]),
        "the spoon in the bowl": dict(noun="spoon", relations=[("inside", "bowl")]),
        "the vase between the lamp and the clock": dict(
            noun="vase", relations=[("between", "lamp", "clock")]
        ),
    },
    "one or all": {
        "hold a mug": dict(action="hold", noun="mug"),
        "hold the mugs": dict(action="hold", noun="mugs", every=True),
        "hold every cup": dict(action="hold", noun="cup", every=True),
    },
    "a negation": {
        "grip the saw without touching the teeth": dict(
            action="grip", noun="saw", avoided=("teeth",)
        ),
        "carry the pan, but not by the rim": dict(action="carry", noun="pan", avoided=("rim",)),
        "the cup that is not blue": dict(noun="cup", not_looks=("blue",)),
        "pick up any tool except the hammer": dict(action="pick up", not_nouns=("hammer",)),
    },
    "a typing slip": {
        "hold the knfie": dict(action="hold", noun="knife"),
        "the hamer": dict(noun="hammer"),
        "the botle": dict(noun="bottle"),
        "teh scisors": dict(noun="scissors"),
        "opne the drawer": dict(action="open", noun="drawer"),
        "turn on the fuacet": dict(action="turn on", noun="faucet"),
    },
    "words without effect": {
        "open the door quickly": dict(action="open", noun="door", ignored=("quickly",)),
        "hold the mug with your left hand": dict(
            action="hold", noun="mug", ignored=("with", "your", "left", "hand")
        ),
        "hold the mug and the plate": dict(action="hold", noun="mug", ignored=("plate",)),
        "press the third button from the top": dict(
            action="press", part="button", ignored=("third", "top")
        ),
        "press 5": dict(action="press", ignored=("5",)),
    },
}


def fields(parsed):
    found = {name: value for name, value in vars(parsed).items() if value != getattr(Parse, name)}
    if parsed.places:
        found["places"] = [place.tag for place in parsed.places]
    if parsed.relations:
        found["relations"] = [(one.kind, *one.anchors) for one in parsed.relations]
    return found


@pytest.mark.parametrize(
    ("sentence", "expected"), [row for kind in KINDS.values() for row in kind.items()]
)
def test_every_field_is_read(reader, sentence, expected):
    assert fields(reader.parse(read_phrase(sentence))) == expected


def tagged(*spans):
    return parse([Span(*span.split(":")) for span in spans], {"hold"}, {"the"})


@pytest.mark.parametrize(
    ("spans", "ignored"),
    [
        (["obj:mug", ":the", "obj:plate"], ("plate",)),
        (["obj:mug", "behind:behind"], ("behind",)),
        (["nth:umpteenth", "obj:mug"], ("umpteenth",)),
        ([":the shiny", "obj:mug"], ("shiny",)),
        (["act:hold", ":the neighbour's"], ("neighbour's",)),
    ],
)
def test_a_tagged_word_that_fills_no_field_is_reported(spans, ignored):
    assert tagged(*spans).ignored == ignored


def test_the_conditions_are_given_in_words():
    parsed = tagged("attr:red", "nth:2nd", "obj:mug", "near:by", "ref:sink", "avoid:rim")
    assert parsed.conditions == ("red", "second", "from the left", "by sink", "not rim")


@pytest.mark.parametrize(
    ("sentence", "noun", "conditions"),
    [("the teal bowl", "bowl", ("teal",)), ("not the red mug, the other one", "mug", ("not red",))],
)
def test_a_colour_is_a_condition_wherever_it_was_tagged(reader, sentence, noun, conditions):
    parsed = reader.parse(sentence)
    assert (parsed.noun, parsed.conditions) == (noun, conditions)


def test_a_second_step_is_reported(reader):
    parsed = reader.parse("hold the mug and open the fridge")
    assert (parsed.action, parsed.ignored) == ("hold", ("and", "open", "fridge"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("obj:glass|part:bowl", "attr|obj"),
        ("obj:glass|part:stem", "obj|part"),
        ("obj:mug|:and the|part:plate", "obj||extra"),
        ("obj:jar|:and its|part:lid", "obj||part"),
        ("attr:red|part:button|:on the|obj:camcorder", "extra|part||obj"),
        ("nth:third|part:knob|:on the|obj:stove|:from the|left:left", "extra|part||obj||extra"),
        ("part:handle|:of the|left:left|obj:mug", "part||left|obj"),
        ("nth:second|part:handle|:from the|left:left", "nth|part||left"),
        ("top:top|part:handle|:of the|obj:backpack", "part||obj"),
        ("top:top|part:drawer|:of the|obj:desk", "top|obj||ref"),
    ],
)
def test_a_condition_on_a_part_is_not_put_on_its_object(reader, before, after):
    spans = mend_spans([Span(*span.split(":")) for span in before.split("|")], reader.vocabulary)
    assert [span.tag for span in spans] == after.split("|")


@pytest.mark.parametrize("word", ["hamper", "nikon", "dongle", "spirometer", "didn't", "3rd"])
def test_a_real_word_is_no_slip(reader, word):
    assert reader.lexicon.spell(word) == word


@pytest.mark.parametrize(
    "phrase", ["ouvre la porte", "corta el pan", "halte die tasse", "打开门", "открой дверь"]
)
def test_another_language_asks_for_nothing(reader, phrase):
    intent = reader.read(phrase)
    assert intent.parse.unread and intent.parse.ignored == tuple(phrase.split())
    assert not intent.relevance.any()


@pytest.mark.parametrize(
    ("phrase", "name", "part"),
    [
        ("the area of the bowl that holds food", "bowl", "interior"),
        ("take the lid off the left jar", "jar", "lid"),
        ("the sharp side of the knife", "kitchen knife", "blade"),
        ("what do i grab to slice a lemon", "kitchen knife", "handle"),
    ],
)
def test_a_described_part_is_found(reader, phrase, name, part):
    intent, entry = reader.read(phrase), [one.name for one in reader.vocabulary.table].index(name)
    assert intent.relevance[entry] > 0.25 and reader.wanted(intent, entry, 1)[0].name == part


@pytest.mark.parametrize("phrase", ["what time is it", "very gently"])
def test_english_is_never_taken_for_another_language(reader, phrase):
    assert not reader.parse(phrase).unread


def test_packed_texts_get_the_vectors_that_they_have_alone(reader):
    texts = ["where do i hold the knife", "hold", "kitchen knife"]
    packed = packed_vectors(reader.encoder, [*texts, "hold"])
    torch.testing.assert_close(torch.stack([*packed.values()]), reader.encoder.texts(texts))


def test_the_run_of_tags_is_the_likeliest_of_all(reader):
    logits = 0.1 * torch.randn(3, len(TAGS), generator=torch.Generator().manual_seed(0))
    steps = reader.tagger.transitions
    scores = (logits[0, :, None] + steps + logits[1])[:, :, None] + steps + logits[2]
    best = [TAGS[n] for n in (scores == scores.max()).nonzero()[0]]
    assert reader.tagger.decode(logits) == best != [TAGS[n] for n in logits.argmax(1)]


def test_an_action_that_the_table_lacks_still_asks_for_a_part(reader):
    intent = reader.read("transfix", as_action=True)
    fork = int(reader.entries_like("dinner fork").argmax())
    assert intent.described and reader.wanted(intent, fork, 1)[0].index is not None
