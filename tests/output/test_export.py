import io
import json
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from made_results import made_crowd, made_refusal, made_result
from PIL import Image
from pycocotools import mask as coco

from affordance import InputError, Region, Settings
from affordance.files import write_json
from affordance.geometry import Frame
from affordance.output import export


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
@settings(derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)))
def test_rle_survives_json(mask):
    assert np.array_equal(coco.decode(json.loads(json.dumps(export.coco_rle(mask)))), mask)


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_the_zip_holds_the_result_at_the_photos_size(tmp_path):
    result = made_result((1203, 901))
    export.write_zip(result, tmp_path / "result.zip")
    with zipfile.ZipFile(tmp_path / "result.zip") as archive:
        files = {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}
    assert np.array_equal(np.load(files["heatmap.npy"]), result.heatmap)
    heatmap = Image.open(files["heatmap.png"])
    assert heatmap.mode == "I;16"
    assert np.abs(np.asarray(heatmap) / 65535 - result.heatmap).max() < 1e-5
    assert np.array_equal(Image.open(files["mask.png"]), result.mask * 255)
    for entry, item in zip(
        json.load(files["summary.json"])["objects"], result.objects, strict=True
    ):
        assert np.array_equal(coco.decode(entry["segmentation"]), item.mask)


def test_the_summary_says_what_was_found():
    result = made_result(alpha=np.float32(0.5), found=np.True_)
    summary = export.summary(result)
    assert json.loads(json.dumps(summary)) == summary
    assert (summary["found"], summary["alpha"], summary["preset"]) == (True, 0.5, "default")
    assert summary["peak"] == pytest.approx([160, 300], abs=2)
    knife = summary["objects"][0]
    assert knife["box"] == pytest.approx([80, 180, 560, 420], abs=2)
    assert max(knife["patches"], key=lambda patch: patch["weight"])["name"] == "blade"
    assert sum(patch["weight"] for patch in knife["patches"]) == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_a_given_box_cuts_the_summarys_masks_as_it_cuts_the_regions():
    result = made_result((1203, 901), frame=Frame((1203, 901), ((150.5, 400.2, 301, 470.7),)))
    [entry, *_], [region, *_] = export.summary(result)["regions"], result.regions
    assert region.mask.any() and np.array_equal(coco.decode(entry["segmentation"]), region.mask)


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_the_summary_holds_each_region_with_its_mask():
    result = made_crowd((1203, 901), count=5, answering=3)
    entries = export.summary(result)["regions"]
    assert len(entries) == 3 and isinstance(result.regions[0], Region)
    for entry, region in zip(entries, result.regions, strict=True):
        mask, (x, y) = coco.decode(entry["segmentation"]), entry["point"]
        assert np.array_equal(mask, region.mask) and mask[y, x]
        assert entry["box"] == list(Image.fromarray(mask).getbbox())
        assert (entry["object"], entry["part"], entry["score"]) == ("mug", "blade", region.score)


def test_the_summary_says_why_nothing_was_found():
    summary = export.summary(made_refusal())
    assert summary["regions"] == [] and summary["reading"]["unmet"].startswith("no green bowl")
    assert summary["reading"]["conditions"] == ["green", "left"]
    assert summary["reading"]["ignored"] == ["quickly", "<b>"]


def test_a_summary_from_before_regions_opens():
    saved, query = export.read_summary(Path(__file__).parents[1] / "format1/summary.json")
    assert "regions" not in saved and query.phrase == saved["phrase"]


def test_a_query_survives_its_summary(tmp_path):
    result = made_result(
        frame=Frame((800, 600), ((1.5, 2.0, 300.0, 400.0),)),
        settings=Settings(
            alpha=0.1, mask_threshold=0.5, kinds=("even", "part"), without_objects=(3,)
        ),
        overruled="knife: tip",
        checkpoint="ab12",
    )
    write_json(tmp_path / "summary.json", export.summary(result))
    asked = result.settings, result.frame.limits, "knife: tip"
    query = export.SavedQuery(result.phrase, result.preset, "ab12", *asked)
    assert export.read_summary(tmp_path / "summary.json")[1] == query


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"format_version": 2}', "format version 2"),
        ("[]", "not a result"),
        ('{"a', "not a result"),
    ],
)
def test_a_newer_or_damaged_summary_is_refused(tmp_path, text, cause):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        export.read_summary(tmp_path / "summary.json")


@pytest.mark.slow
def test_a_48_megapixel_zip_holds_one_map_at_a_time(tmp_path):
    result = made_result((8000, 6000))
    result = replace(result, objects=result.objects[1:] * 3)
    tracemalloc.start()
    export.write_zip(result, tmp_path / "result.zip")
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * 48e6 * 4 and kept < 20e6


def test_a_query_is_read_from_the_zip_or_the_folder_that_holds_its_summary(tmp_path):
    export.write_zip(made_result(overruled="tip"), tmp_path / "result (1).zip")
    with zipfile.ZipFile(tmp_path / "result (1).zip") as archive:
        archive.extractall(tmp_path)
    query = export.read_summary(tmp_path / "summary.json")[1]
    assert export.read_query(tmp_path / "result (1).zip") == export.read_query(tmp_path) == query
    (tmp_path / "cut.zip").write_bytes((tmp_path / "result (1).zip").read_bytes()[:900])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("summary.json", "[]")
    for name, cause in ("cut.zip", "cut.zip” is missing, dam"), ("other.zip", "other.zip/summary"):
        with pytest.raises(InputError, match=cause):
            export.read_query(tmp_path / name)
