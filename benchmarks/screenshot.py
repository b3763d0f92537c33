"""Saving a plot as an image."""

import shutil
from pathlib import Path

import plotly.graph_objects as go
from playwright.sync_api import sync_playwright


def save(figure: go.Figure, file: Path, height: int) -> None:
    """Draw `figure` in Chromium, and write it to `file`."""
    margin = {"l": 10, "r": 10, "t": 40, "b": 10}
    figure.update_layout(template="plotly_white", width=1000, height=height, margin=margin)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(figure.to_html(config={"displayModeBar": False}))
        page.locator(".plotly-graph-div").screenshot(path=file)
