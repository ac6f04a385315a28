"""Says how sure a match is and what its map does, in numbers and in words."""

import numpy as np

from fz_copymove.shared.arrays import Floats

# Less than these goes unmentioned. Resampling alone takes some contrast from fine detail.
LEAST_SCALING, LEAST_STRETCH, LEAST_CONTRAST = 0.02, 1.06, 0.18


def to_score(odds: float) -> float:
    return round(float(0.5 + 0.5 * np.tanh(odds / 2)), 5)


def transform_facts(linear: Floats) -> dict[str, float]:
    """A 2×2 map as a left-right mirroring, then a scaling and an anticlockwise turn, as seen on screen."""
    mirrored = bool(np.linalg.det(linear) < 0)
    (a, b), (c, d) = linear @ np.diag([-1 if mirrored else 1, 1])
    most, least = np.linalg.svd(linear, compute_uv=False).tolist()
    return {
        "angle": round(float(np.degrees(np.arctan2(b - c, a + d))), 1) + 0.0,
        "scale": round((most * least) ** 0.5, 3),
        "stretch": round(most / least, 3),
        "mirrored": mirrored,
    }


def in_words(facts: dict[str, float], shift: Floats) -> str:
    """Such as "rotated 31° clockwise, scaled 1.2, mirrored"; the shift is named only if there is no more to it."""
    angle, words = round(facts["angle"]), []
    flipped = facts["mirrored"] and abs(angle) == 180
    if angle and not flipped:
        words.append(
            f"rotated {abs(angle)}°" + ("" if abs(angle) == 180 else " clockwise" if angle < 0 else " anticlockwise")
        )
    if abs(facts["scale"] - 1) > LEAST_SCALING:
        words.append(f"scaled {facts['scale']:.2f}".rstrip("0").rstrip("."))
    if facts["stretch"] > LEAST_STRETCH:
        words.append(f"stretched {facts['stretch'] - 1:.0%}")
    if facts["mirrored"]:
        words.append("mirrored top to bottom" if flipped else "mirrored")
    if not words:
        moves = zip(np.rint(shift).astype(int).tolist(), ("right", "down"), ("left", "up"), strict=True)
        words.append("moved " + " and ".join(f"{abs(by)} px {on if by > 0 else back}" for by, on, back in moves if by))
    if abs(facts["contrast"] - 1) > LEAST_CONTRAST:
        words.append(f"contrast ×{facts['contrast']}")
    return ", ".join(words)
