"""Presets are data: which pretrained models, which method, which settings."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from affordance.constants import Constants
from affordance.settings import PATCH_KINDS, Settings

_PACKAGE = Path(__file__).parent
_HEADS = (_PACKAGE if (_PACKAGE / "checkpoints").is_dir() else _PACKAGE.parent) / "checkpoints"
SHIPPED_HEADS: dict[str, Path] = {name: _HEADS / name for name in ("default", "affordanything+")}
"""By a preset's name, the folder of the head that it loads with."""
SHIPPED_HEAD = SHIPPED_HEADS["default"]

ROLES = ("encoder", "detector", "open_detector", "segmenter", "dense", "close_up", "sentences")

_WEIGHTS = ("config.json", "model.safetensors")
_TOKENIZER = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")


@dataclass(frozen=True)
class Model:
    """A pretrained model: the wrapper that runs it, and its Hub id or local folder."""

    kind: str
    id: str
    revision: str = "main"
    files: tuple[str, ...] = _WEIGHTS


SIGLIP = Model(
    "siglip",
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    _WEIGHTS + _TOKENIZER,
)
SAM = Model("sam", "facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5")
DINO = Model("dino", "facebook/dinov2-base", "f9e44c814b77203eaa57a6bdbbd535f21ede1415")
DETR = Model("detr", "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")
DINO_SMALL = Model("dino", "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")
OWL = Model(
    "owl",
    "google/owlvit-base-patch32",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    (*_WEIGHTS, *_TOKENIZER[1:], "vocab.json", "merges.txt"),
)
SENTENCES = Model(
    "sentences",
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    _WEIGHTS + _TOKENIZER,
)
# Never run here on its real weights, so no revision is known to be the right one.
GROUNDING_DINO = Model(
    "grounding-dino",
    "IDEA-Research/grounding-dino-tiny",
    files=(*_WEIGHTS, *_TOKENIZER, "preprocessor_config.json", "vocab.txt"),
)
CLIP = Model(
    "clip",
    "timm/vit_base_patch32_clip_224.openai",
    "a6f597a30f7b82c51704746581f9a4e41421e878",
    ("open_clip_config.json", "open_clip_model.safetensors"),
)


_SETTINGS = Settings(
    temperature=0.1,
    grid=3,
    border_ratio=0.2,
    detection_threshold=0.005,
    mask_threshold=0.4,
    max_objects=32,
    kinds=PATCH_KINDS,
)


@dataclass(frozen=True)
class PaperForm:
    """How the paper's method is run. The defaults are its equations as written."""

    prompt: str = "{}"
    other_actions: tuple[str, ...] = ()
    """Their mean embedding is taken from the phrase's, which leaves what is particular to it."""
    logit_scale: float = 100
    """With `other_actions`: from cosines to logits, in Eq. 8 and in the confidence."""
    doubt: float = 1
    """With `other_actions`: in logits, taken from the confidence."""
    product: bool = False
    """Whether a new head's Eq. 10 also reads the product of patch and text."""
    dense_side: int = 448
    """DINOv2's input."""
    candidates: int = 8
    """The most boxes that are outlined and ranked."""
    ranking: tuple[float, ...] = (45, 2, 1)
    """Without GroundingDINO, the weights of a box's cosine, log objectness and log area."""


@dataclass(frozen=True)
class Preset:
    name: str
    method: Literal["parts", "paper"]
    """"parts" names a part, then grounds it; "paper" is Eq. 1 to 11."""
    encoder: Model
    """Embeds text, photos and patches in one space."""
    detector: Model
    open_detector: Model | None = OWL
    """Boxes that can be scored against any name."""
    segmenter: Model = SAM
    dense: Model | None = None
    """The whole photo's features, for a head's global decoder."""
    close_up: Model | None = None
    """An object's features, for a head's part finder."""
    sentences: Model | None = SENTENCES
    """Matches a phrase with the parts table."""
    segmenter_side: int = 512
    found_threshold: float = 0.3
    """The least confidence that counts as found. A head brings its own."""
    settings: Settings = _SETTINGS
    constants: Constants = Constants()  # noqa: RUF009 (frozen)
    form: PaperForm = PaperForm()

    @property
    def models(self) -> tuple[Model, ...]:
        return tuple(model for role in ROLES if (model := getattr(self, role)))

    def untrained(self) -> "Preset":
        """Without the models that only a head reads."""
        return replace(self, dense=None, close_up=None)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Preset":
        models: dict[str, Any] = {
            role: Model(**{**data[role], "files": tuple(data[role]["files"])})
            for role in ROLES
            if data[role]
        }
        nested = {
            "settings": Settings(**data["settings"]),
            "constants": Constants(**_with_tuples(data["constants"])),
            "form": PaperForm(**_with_tuples(data.get("form", {}))),
        }
        return cls(**{**data, **models, **nested})


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON gives lists."""
    return {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}


# SAM pads its windows of 14 cells, so a multiple of 224 px wastes nothing.
_DEFAULT = Preset("default", "parts", SIGLIP, DETR, close_up=DINO_SMALL, segmenter_side=448)
_LITERAL = replace(_SETTINGS, temperature=1.0, max_objects=12, kinds=("object", "even", "border"))
_AGD20K_NAT_ACTIONS = (
    "carry, eat, hold, kick, pick up, take photo, throw, wash, peel, pour, sip, talk on, drag,"
    " pack, ride, sit on, text on, stick, cut, hit, lie on, push, drink with, brush with, lift,"
    " boxing, catch, open, jump, cut with, stir, swing"
)
_PLUS = Preset(
    "affordanything+",
    "paper",
    CLIP,
    DETR,
    dense=DINO,
    sentences=None,
    found_threshold=0.35,
    # 0.35 suits GroundingDINO's scores too, and `ranking` is scaled to it.
    settings=replace(_LITERAL, temperature=0.01, detection_threshold=0.35, max_objects=3),
    form=PaperForm(
        prompt="the part of an object that is used to {}",
        other_actions=tuple(_AGD20K_NAT_ACTIONS.split(", ")),
        product=True,
        dense_side=224,
        candidates=4,
        ranking=(300, 6, 1.5),
    ),
)

PRESETS = {
    preset.name: preset
    for preset in (
        _DEFAULT,
        replace(_DEFAULT.untrained(), name="training-free"),
        replace(_PLUS.untrained(), name="affordanything"),
        _PLUS,
        Preset(
            "paper-siglip",
            "paper",
            SIGLIP,
            DETR,
            dense=DINO,
            sentences=None,
            settings=replace(_LITERAL, detection_threshold=0.7),
        ),
        Preset(
            "paper",
            "paper",
            CLIP,
            GROUNDING_DINO,
            open_detector=None,
            dense=DINO,
            sentences=None,
            segmenter_side=1024,
            found_threshold=0.35,
            settings=replace(_LITERAL, detection_threshold=0.35),
        ),
    )
}
