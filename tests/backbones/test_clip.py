import open_clip
import pytest
import torch
from PIL import Image
from skimage import data

from affordance.backbones.clip import Clip
from affordance.backbones.runtime import Runtime

PHOTO = Image.fromarray(data.coffee())


@pytest.fixture(scope="module")
def folder(tiny_preset):
    return tiny_preset("paper").encoder.id


@pytest.fixture(scope="module")
def clip(folder):
    return Clip(folder, Runtime(torch.device("cpu"), torch.float32))


def test_embeddings_are_those_of_open_clip(clip, folder):
    model, _, transform = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    photos = [PHOTO, PHOTO.rotate(90, expand=True), PHOTO.crop((0, 0, 100, 100))]
    expected = model.eval().encode_image(torch.stack([*map(transform, photos)]), normalize=True)
    torch.testing.assert_close(clip.images(photos)[0], expected)


@pytest.mark.parametrize("size", [(840, 280), (280, 840), (280, 280)])
@pytest.mark.parametrize("cell", [(0, 0), (1, 6), (6, 2)])
def test_each_token_lies_over_its_part_of_the_whole_photo(clip, size, cell):
    (row, column), (w, h) = cell, (side // 7 for side in size)
    plain, marked = (Image.new("RGB", size, "grey") for _ in range(2))
    marked.paste("red", (column * w, row * h, (column + 1) * w, (row + 1) * h))
    before, after = clip.images([plain, marked])[1]
    assert divmod(int((after - before).norm(dim=0).argmax()), 7) == cell


def test_texts_are_those_of_open_clip_without_its_padding(clip, folder):
    texts = ["cut", "the part of an object that is used to pick up", "q " * 75]
    ids = open_clip.get_tokenizer(f"local-dir:{folder}")(texts)
    expected = clip.model.encode_text(ids, normalize=True)
    torch.testing.assert_close(clip.texts(texts), expected)
    torch.testing.assert_close(clip.texts(texts[:2]), expected[:2])
