"""DETR: sure of COCO's 80 classes, small instances included."""

from itertools import pairwise
from pathlib import Path

from PIL import Image
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights
from torchvision.ops import box_convert
from transformers import DetrForObjectDetection
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

from affordance.backbones.int8 import Int8Conv, quantise
from affordance.backbones.runtime import Runtime


class Detr:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.runtime = runtime
        self.model = runtime.pretrained(DetrForObjectDetection, folder)
        _fold_norms(self.model.model.backbone, runtime.int8)
        if runtime.int8:
            quantise(self.model, self.model.model.encoder)
        labels = self.model.config.id2label
        self.classes: list[str] = [labels[n].lower() for n in range(len(labels))]

    def boxes(self, image: Image.Image, side: int = 544) -> tuple[Tensor, Tensor]:
        """Corners float32 (n, 4) in [0, 1], and each box's chance of each class, (n, classes).

        The image keeps its proportions, up to 2 to 1, at about `side`² pixels.
        """
        stretch = min(2, max(0.5, image.width / image.height)) ** 0.5
        size = 32 * round(side * stretch / 32), 32 * round(side / stretch / 32)
        output = self.model(self.runtime.pixels([image], size))
        corners = box_convert(output.pred_boxes[0].float(), "cxcywh", "xyxy").clamp(0, 1)
        return corners.cpu(), output.logits[0].float().softmax(-1)[:, :-1].cpu()


def _fold_norms(resnet: nn.Module, int8: bool) -> None:
    """Each batch norm becomes part of the convolution before it."""
    for block in list(resnet.modules()):
        for (name, conv), (after, norm) in pairwise(list(block.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, DetrFrozenBatchNorm2d):
                moments = norm.running_mean, norm.running_var, 1e-5
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, *moments, norm.weight, norm.bias
                )
                setattr(block, after, nn.Identity())
                if int8 and conv.in_channels > 3:  # the pixels come from no ReLU
                    setattr(block, name, Int8Conv(conv))
