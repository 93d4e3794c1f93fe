"""The page: one frame of HTML, whose script fills it with what the endpoints draw."""

import json

import gradio as gr
from PIL import ImageOps

from affordance.evaluation import gallery
from affordance.hashes import source_digest
from affordance.inputs.limits import MAX_UPLOAD_BYTES
from affordance.ui import api
from affordance.ui.endpoints import Endpoints
from affordance.ui.guard import SCRIPTS, TOO_LARGE
from affordance.ui.markup import STATIC, render

SCRIPT_ROUTE = f"{SCRIPTS}/{source_digest('ui/static')[:12]}"
"""It changes with the scripts, so that no browser keeps those of an earlier version."""

THEME = gr.themes.Base(
    primary_hue="orange",
    neutral_hue="stone",
    font=[gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "sans-serif"],
    font_mono=[gr.themes.LocalFont("IBM Plex Mono"), "monospace"],
).set(
    body_background_fill="*neutral_50",
    body_text_color_subdued="*neutral_600",
    body_text_color_subdued_dark="*neutral_400",
)


def build_page(endpoints: Endpoints) -> gr.Blocks:
    cards = [
        (photo.digest, ImageOps.fit(photo.preview, (420, 300), centering=(0.5, 0.15)), phrase)
        for photo, phrase in endpoints.photos.examples
    ]
    frame = render(
        "page", cards=cards, gallery=bool(endpoints.runs), limit=MAX_UPLOAD_BYTES, large=TOO_LARGE
    )
    # Given to Gradio as `css`, each selector would be rewritten, and `:is()` change its rank.
    sheets = *sorted(STATIC.glob("*.css")), gallery.FOLDER / "gallery.css"
    frame = f"<style>{''.join(sheet.read_text('utf-8') for sheet in sheets)}</style>{frame}"
    script = f"import(new URL({json.dumps(f'.{SCRIPT_ROUTE}/page.js')}, document.baseURI))"
    with gr.Blocks(title="Affordance", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(frame, elem_id="page", apply_default_css=False, js_on_load=script)
        endpoints.build()
        api.build(endpoints.engine, endpoints.storage)
    return page
