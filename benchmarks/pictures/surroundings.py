"""Puts a picture into surroundings that a browser lays out, in fonts and emoji that no training has seen.

The layout network's training pages are drawn by other code, so these test it on layouts that are new to it.
"""

import io
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 1000, 1300  # pixels, of the largest page
TILES = 16  # pages side by side in one run of the browser
FONTS = ("Lato", "Oxygen", "Carlito", "Caladea", "League Spartan", "Cabin", "Quicksand")
EMOJI = [chr(code) for code in (*range(0x1F910, 0x1F93A), *range(0x1F950, 0x1F970), *range(0x1F980, 0x1F998))]
WORDS = [
    "when",
    "they",
    "tell",
    "you",
    "the",
    "river",
    "is",
    "rising",
    "again",
    "near",
    "our",
    "old",
    "town",
    "hall",
    "and",
    "nobody",
    "has",
    "seen",
    "this",
    "photo",
    "yet",
]
BROWSER = (
    "chromium --no-sandbox --headless --disable-gpu --disable-background-networking --disable-component-update "
    "--disable-sync --no-first-run --hide-scrollbars"
)
THEMES = (("#fff", "#111", "#e9edf2"), ("#15202b", "#eee", "#2b3a48"), ("#efe7dd", "#222", "#d7f7c2"))


def words(dice, count):
    return " ".join(dice.choices(WORDS, k=count))


def over(style, content=""):
    return f'<div style="position:absolute;{style}">{content}</div>'


def caption(dice, url, w, h):
    style = f"left:0;right:0;text-align:center;font-size:{w // dice.randint(11, 17)}px;font-weight:900;color:#fff;"
    style += f"text-transform:uppercase;line-height:1;paint-order:stroke;-webkit-text-stroke:{w // 130}px #000;"
    return over(style + "top:2%", words(dice, 5)) + over(style + "bottom:2%", words(dice, 5))


def watermark(dice, url, w, h):
    size, name = w // dice.randint(20, 32), dice.choice(["© PhotoAgency", "stockpictures", "PREVIEW", "@daily_news"])
    mark = f'<span style="display:inline-block;margin:{size * 1.3}px;rotate:{dice.choice([0, -30])}deg">{name}</span>'
    style = f"left:-20%;top:-5%;width:150%;font-size:{size}px;font-weight:700;color:#fff;"
    return over(style + f"opacity:{dice.uniform(0.3, 0.6)}", mark * 150)


def banner(dice, url, w, h):
    bar = f"left:4%;white-space:nowrap;overflow:hidden;font-weight:700;padding:3px 8px;font-size:{h // 20}px;"
    return (
        over(bar + "top:4%;background:#c00;color:#fff", "● LIVE")
        + over(bar + "bottom:15%;background:linear-gradient(#e11,#900);color:#fff", "BREAKING NEWS")
        + over(bar + "bottom:8%;right:4%;background:#fffe;color:#111", words(dice, 9).upper())
        + over(bar + "bottom:1%;right:4%;background:#024;color:#fd0", " • ".join([words(dice, 3)] * 5))
    )


def stickers(dice, url, w, h):
    emoji, size = dice.choice(EMOJI), min(w, h) // dice.randint(5, 9)
    places = (f"left:{dice.randint(0, 14) + 33 * turn}%;top:{dice.randint(0, 78)}%" for turn in range(3))
    return "".join(over(f"{place};font:{size}px/1 Noto Color Emoji", emoji) for place in places)


def inset(dice, url, w, h):
    side, zoom, x, y = min(w, h) // 3, dice.uniform(1.6, 2.6), dice.randint(0, w // 3), dice.randint(0, h // 3)
    frame = f"border:{dice.randint(2, 5)}px solid {dice.choice(['#fff', 'red', '#ff0'])};"
    frame += dice.choice(["", "", "border-radius:50%;"])
    view = f"background:url({url}) {-x * zoom}px {-y * zoom}px/{w * zoom}px {h * zoom}px;"
    enlarged = over(f"right:10px;bottom:10px;width:{side}px;height:{side}px;{frame}{view}")
    source = over(f"left:{x - 3}px;top:{y - 3}px;width:{side / zoom}px;height:{side / zoom}px;{frame}")
    return enlarged + dice.choice([source, ""])


def chat(dice, tint):
    bubble = f"background:{tint};border-radius:16px;padding:9px 14px;margin:9px;width:fit-content;max-width:70%;"
    sides = dice.choices(["margin-left:auto", ""], k=30)
    return [
        f'<div style="{bubble}{side}">{words(dice, dice.randint(2, 12))} <small>9:41 ✓✓</small></div>' for side in sides
    ]


def post(dice, tint):
    avatar = (
        '<span style="float:left;width:44px;height:44px;margin-right:9px;border-radius:50%;background:teal"></span>'
    )
    counts = "<p style='word-spacing:30px;opacity:.6'>💬 12 🔁 48 ♡ 311 ↗</p>"
    entry = f'<div style="padding:8px 20px;border-bottom:1px solid {tint}">{avatar}<b>A reader</b> @reader · 2h<br>'
    return [f"{entry}{words(dice, 14)}{counts}</div>" for _ in range(30)]


def article(dice, tint):
    menu = (
        f'<div style="background:{tint};padding:12px;word-spacing:22px">☰ World Politics Sport Culture Weather</div>'
    )
    paragraphs = [f'<p style="margin:12px 30px">{words(dice, 70)}.</p>' for _ in range(30)]
    return [menu + f'<h1 style="margin:10px 30px">{words(dice, 7).title()}</h1>', *paragraphs]


OVERLAYS = {one.__name__: one for one in (caption, watermark, banner, stickers, inset)}
PAGES = {one.__name__: one for one in (chat, post, article)}
KINDS = ("bare", *OVERLAYS, *PAGES, "side fill")


def lay_out(kind, url, w, h, dice):
    """The HTML of one page, its size, and the place of the picture in it."""
    (ground, ink, tint), left, top, size, behind, above = dice.choice(THEMES), 0, 0, (w, h), "", ""
    if kind in OVERLAYS:
        above = OVERLAYS[kind](dice, url, w, h)
    elif kind in PAGES:
        blocks, left, top = PAGES[kind](dice, tint), dice.randint(10, 90), dice.randint(150, 330)
        size = w + left + dice.randint(10, 90), min(HEIGHT, top + h + dice.randint(200, 500))
        behind = over(f"top:0;left:0;right:0;height:{top - 6}px;overflow:hidden", "".join(blocks[:9]))
        behind += over(f"top:{top + h + 6}px;left:0;right:0", "".join(blocks[9:]))
    elif kind == "side fill":
        size = (w, min(HEIGHT, h * 2)) if w > 600 else (min(WIDTH, w * 2), h)
        left, top = (size[0] - w) // 2, (size[1] - h) // 2
        behind = over(f"inset:-40px;background:url({url}) center/cover;filter:blur({dice.randint(8, 24)}px)")
    corners = f"border-radius:{dice.choice([0, 14]) * (kind in PAGES)}px"
    picture = over(
        f"left:{left}px;top:{top}px;width:{w}px;height:{h}px;overflow:hidden;{corners};background:url({url})", above
    )
    look = f"overflow:hidden;background:{ground};color:{ink};font:{dice.randint(15, 24)}px {dice.choice(FONTS)}"
    return over(f"width:{size[0]}px;height:{size[1]}px;{look}", behind + picture), size, (left, top)


def surround(jobs):
    """For each (kind, picture, seed): the page as a PIL image, and the place of the picture in it."""
    for start in range(0, len(jobs), TILES):
        with tempfile.TemporaryDirectory() as name:
            folder, pages = Path(name), []
            for number, (kind, picture, seed) in enumerate(jobs[start : start + TILES]):
                picture.save(folder / f"{number}.bmp")
                pages.append(lay_out(kind, f"{number}.bmp", *picture.size, random.Random(f"{kind}{seed}")))
            lefts = np.cumsum([0, *(size[0] for _, size, _ in pages)]).tolist()
            tiles = (over(f"top:0;left:{left}px", page[0]) for left, page in zip(lefts, pages, strict=False))
            (folder / "page.html").write_text("<!doctype html><meta charset=utf-8>" + "".join(tiles))
            window = f"--window-size={lefts[-1]},{max(size[1] for _, size, _ in pages) + 150}"
            command = [*BROWSER.split(), window, f"--screenshot={folder}/shot.png", (folder / "page.html").as_uri()]
            subprocess.run(command, check=True, capture_output=True)
            shot = Image.open(io.BytesIO((folder / "shot.png").read_bytes())).convert("RGB")
        for left, (_, (width, height), place) in zip(lefts, pages, strict=False):
            yield shot.crop((left, 0, left + width, height)), place


def placed(mask, size, place):
    """A picture's mask, on its page."""
    page = Image.new("L", size)
    page.paste(Image.fromarray(np.asarray(mask, np.uint8) * 255), place)
    return page
