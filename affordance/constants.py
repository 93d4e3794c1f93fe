"""Every tuned number that shapes an answer. A preset holds them, and a head stores its own.

Fitted ones are weights: `scripts/` has what fits the tagger, the matcher and the rankers.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    # Matching an action with the table's
    unrelated_cosine: float = 0.35  # of verbs that have nothing to do with each other
    same_verb: float = 0.3  # the least nearness of "cut" to "cut paper"
    synonym: float = 0.85  # the nearness of a thesaurus's wording
    other_action: float = 0.55  # what can also be done at a part, beside what it is made for
    listed_action: float = 8  # in logits: the table's word on an action that it lists as typed
    known_action: float = 0.6  # below this nearness, objects' descriptions stand in for the table
    alike_name: float = 0.72  # the least cosine of a name that the table lacks to one that it has
    patient: float = 0.3  # the relevance of "bread" in "cut the bread", beside a tool's

    # Finding objects
    photo_side: int = 2048  # the most that is kept of a photo for close-ups
    tile_from: int = 1000  # in a larger photo, what the first look misses is sought in tiles
    tile_below: float = 0.15  # the score below which it counts as missed
    same_iou: float = 0.7  # of two boxes that become one
    duplicate_iou: float = 0.55  # of two boxes, of which a phrase keeps the better
    duplicate_inside: float = 0.7  # of the smaller mask
    borrowed: float = 0.4  # of a better mask in a box, which then owes its score to that object
    close_ups: int = 8  # the most candidates that a phrase is worth encoding
    rivals: int = 2  # the most of them that are not further instances
    rival_share: float = 0.5  # of the best close-up's score, for another box to be a rival
    same_kind: float = 0.6  # the overlap of two boxes' chances of each name, by OWL-ViT
    close_up_share: float = 0.3  # of the best candidate's score, to earn a close-up
    nested_share: float = 0.4  # the same, of a box within or around it
    least_score: float = 0.05  # the same, whatever the best
    least_contrast: float = 3  # in levels of 255: a close-up with less shows nothing
    margin: float = 0.15  # of a box, around its close-up
    fade: float = 0.75  # of a close-up outside the mask: a trace of context helps

    # Choosing among them
    logit_scale: float = 90  # cosines to logits, near SigLIP's own scale
    name_weights: tuple[float, ...] = (0.6, 1.0, 2.0)  # of SigLIP, OWL-ViT and DETR in naming
    context: float = 0.2  # the whole photo's share in naming an object
    names: int = 3  # the most names whose parts are looked for on one object
    typed_name: float = 3  # the power of relevance in that: a typed "cup" is seldom a "sauce cup"
    instance_share: float = 0.45  # of the best object's score, to count as a further instance
    other_kind: float = 3  # the power of that share for another kind of object, if none is named
    presence_power: float = 1  # of how surely its part shows, in an object's standing
    colour_weights: tuple[float, float] = (1.0, 0.8)  # of its pixels and of SigLIP
    least_colour: float = 0.05  # beside its likeliest colour, for an object to count as "green"
    least_relation: float = 0.002  # for one to count as "left of the sink"
    least_anchor: float = 0.004  # the score at which "the sink" counts as being there
    faint: float = 0.25  # the share below which an object's part is not looked for

    # Finding the part
    close_up_side: int = 336  # DINOv2's input for the part finder
    caption_weight: float = 1.2  # without a head: of a cell's likeness to a part's caption
    share_weight: float = 1.4  # without a head: of the part's usual size
    typical_weight: float = 3  # without a head: of what parts of that name look like anywhere
    affinity: float = 6  # without a head: how alike two cells must be to share their part
    surest: float = 0.2  # how much hotter a part's surest pixels are than the rest of it
    deepest: float = 0.08  # the same for those furthest from its edge
    beyond_box: float = 0.25  # what is left of a part's map away from its object's box
    edges: float = 0.5  # the share of SAM's mask in a part's map
    finder_edges: float = 0.35  # the same where the map is a part finder's, which is crisper
    least_snap: float = 0.5  # the IoU of SAM's mask with a hot spot, to stand for it
    levels: tuple[float, ...] = (0.25, 0.45, 0.7, 0.97)  # at which that map is cut into patches
    missed: float = 0.25  # what a patch loses for pixels that it lacks, beside 1 for those it adds
    core_gap: float = 0.1  # the most that the hottest level's patch scores below the best

    # Fusing, and what a head remembers
    alpha: float = 0.05  # not the paper's 0: exact zeros ruin KLD, and patches leave ties
    decoder_alpha: tuple[float, float] = (0.1, 0.7)  # with a decoder: without trust, and with it
    taught_action: tuple[float, float] = (0.7, 0.9)  # the cosines between which trust rises
    taught_object: tuple[float, float] = (0.5, 0.8)  # the same for the likeness of two objects
