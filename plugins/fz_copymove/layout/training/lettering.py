"""Lines of text, icons and emoji in the fonts that are installed, rendered once and used on many pages."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import font_manager, get_data_path
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from fz_copymove.layout.training.canvas import resized
from fz_copymove.layout.training.dice import Dice
from fz_copymove.shared.arrays import Bytes

SIZES = (8, 9, 10, 11, 12, 13, 14, 16, 18, 21, 24, 28, 33, 40, 50, 64, 90)  # pixels; others are scaled from these
LINE_LENGTH = 36  # characters
LATIN = "eeettaaooiinnsshrdlcumwfgypbvkxzjq"
ALPHABETS = (LATIN, LATIN, LATIN, LATIN.upper(), LATIN.upper(), "0123456789.,:%-+", "+-+-−01 ")
SCRIPTS = (range(0x3B1, 0x3CA), range(0x430, 0x450), range(0x5D0, 0x5EB), range(0x627, 0x63B), range(0x4E00, 0x5200))
SYMBOLS = (range(0x2190, 0x21FF), range(0x25A0, 0x27BF), range(0xF000, 0xF2E0))  # arrows, dingbats, icon fonts
EMOJI = range(0x1F300, 0x1F6C6)  # the layout network sees no others
EMOJI_SIZE = 109  # pixels; the one size at which Noto Color Emoji has bitmaps


@dataclass(frozen=True)
class Lettering:
    """`lines` by size and `icons` hold opacities. `emoji` are RGBA, and there are none without a font for them."""

    lines: dict[int, list[Bytes]]
    icons: list[Bytes]
    emoji: list[Bytes]

    def line(self, dice: Dice, size: int, width: float) -> Bytes:
        """Text of about `size` pixels, at most `width` long, that starts and ends between letters."""
        nearest = min(SIZES, key=lambda one: abs(one - size))
        line, scale = dice.choice(self.lines[nearest]), max(1, size / SIZES[-1])
        length = max(int(width / scale), nearest)
        gaps = np.flatnonzero(line.max(0) == 0)
        start = int(gaps[gaps <= dice.between(0, line.shape[1] - length)].max(initial=0))
        stop = int(gaps[gaps <= start + length].max(initial=0))
        line = line[:, start : stop if stop > start + nearest / 2 else start + length]
        return line if scale == 1 else resized(line, line.shape[1] * scale, len(line) * scale)

    def icon(self, dice: Dice, size: int) -> Bytes:
        icon = dice.choice(self.icons)
        return resized(icon, size * icon.shape[1] / max(icon.shape), size * len(icon) / max(icon.shape))


def render_lettering(dice: Dice, count: int, without: str, emoji_codes: Sequence[int]) -> Lettering:
    """`count` lines of each size, in every font whose file name does not match the pattern `without`."""
    families: dict[str, list[tuple[str, set[int]]]] = defaultdict(list)
    emoji: list[Bytes] = []
    for path in sorted({*font_manager.findSystemFonts(), *map(str, Path(get_data_path()).glob("fonts/ttf/Dej*"))}):
        if not (without and re.search(without, Path(path).name, re.IGNORECASE)):
            with suppress(OSError, RuntimeError):  # a font that FreeType cannot scale
                font = FT2Font(path)
                families[font.family_name.split()[0]].append((path, set(font.get_charmap())))
    for file in sorted(Path("/usr/share/fonts").rglob("NotoColorEmoji.ttf"))[:1]:
        sprites = (
            _sprite(str(file), EMOJI_SIZE, chr(code), "RGBA")
            for code in dice.sample(emoji_codes, min(len(emoji_codes), 12 * count))
        )
        emoji = [sprite for sprite in sprites if min(sprite.shape[:2]) > EMOJI_SIZE / 3]

    latin = [fonts for fonts in families.values() if all(set(map(ord, LATIN)) <= codes for _, codes in fonts)]
    every = [font for fonts in families.values() for font in fonts]
    scripts, symbols = (
        [found for block in blocks if (found := _having(every, block))] for blocks in (SCRIPTS, SYMBOLS)
    )

    def line(size: int) -> Bytes:
        path, alphabet = dice.choice(dice.choice(latin))[0], dice.choice(ALPHABETS)
        if dice.chance(0.12):
            path, alphabet = dice.choice(dice.choice(scripts))
        words = ("".join(dice.choices(alphabet, k=dice.between(1, 9))) for _ in range(LINE_LENGTH))
        text = " ".join(word.title() if word.islower() and dice.chance(0.2) else word for word in words)
        return _sprite(path, size, text[:LINE_LENGTH], "L")

    icons = (dice.choice(dice.choice(symbols)) for _ in range(6 * count))
    return Lettering(
        {size: [line(size) for _ in range(count)] for size in SIZES},
        [_sprite(path, SIZES[-1], dice.choice(alphabet), "L") for path, alphabet in icons],
        emoji,
    )


def _having(fonts: list[tuple[str, set[int]]], block: range) -> list[tuple[str, str]]:
    """The fonts that cover a good part of a Unicode block, each with its characters from it."""
    covered = ((path, "".join(chr(code) for code in block if code in codes)) for path, codes in fonts)
    return [(path, alphabet) for path, alphabet in covered if len(alphabet) > len(block) / 2]


def _sprite(path: str, size: int, text: str, mode: str) -> Bytes:
    font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    left, top, right, bottom = map(int, font.getbbox(text))
    sprite = Image.new(mode, (right - left + 2, bottom - top + 2))
    ImageDraw.Draw(sprite).text((1 - left, 1 - top), text, "white", font, embedded_color=mode == "RGBA")
    return np.asarray(sprite)
