"""The text feature of Eq. 3."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from affordance.backbones.protocols import Encoder
from affordance.presets import PaperForm


@dataclass(frozen=True, eq=False)
class ActionText:
    """CLIP's embeddings of any two actions are much alike, so their common part is taken out."""

    encoder: Encoder
    form: PaperForm

    def __call__(self, phrase: str) -> Tensor:
        """float32 (d,): a unit vector, less the mean of those of the form's other actions."""
        text = self._prompted([phrase])[0]
        return text - self._common if self.form.other_actions else text

    @cached_property
    def _common(self) -> Tensor:
        return self._prompted(self.form.other_actions).mean(0)

    def _prompted(self, phrases: Sequence[str]) -> Tensor:
        return self.encoder.texts([self.form.prompt.replace("{}", one) for one in phrases])
