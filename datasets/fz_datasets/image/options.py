"""What the image forger can be asked for."""

from dataclasses import dataclass

import fz

KINDS = (
    *("square", "irregular", "object"),  # outlines
    *("smooth", "rotated", "tilted", "scaled", "stretched", "mirrored", "relit", "feathered", "healed", "multiple"),
    *("stamped", "filled", "tiled"),  # retouching tools, as is "healed"
    "mixed",
)
TREATMENTS = ("none", "jpeg", "noise", "blur", "halved")


@dataclass(frozen=True)
class ForgeOptions:
    count: int = fz.option(4, "Forgeries for each picture.", minimum=1, maximum=10_000)
    kinds: tuple[str, ...] = fz.option(KINDS, "Kinds that take turns; combine them as in object+rotated.")
    crop: int = fz.option(0, "Cut each picture to its central N×N at most; 0 keeps it whole.", minimum=0)
    min_size: int = fz.option(24, "Least side of a cloned region, in pixels.", minimum=8)
    max_size: int = fz.option(0, "Greatest side; 0 is a third of the picture's shorter side.", minimum=0)
    min_shift: float = fz.option(40.0, "Least distance between the centres of source and copy.", minimum=0)
    min_variance: float = fz.option(100.0, "Least variance of a source's grey levels, but for smooth.", minimum=0)
    max_angle: float = fz.option(180.0, "rotated: greatest angle, in degrees.", minimum=1, maximum=180)
    max_tilt: float = fz.option(10.0, "tilted: greatest angle, in degrees.", minimum=1, maximum=180)
    min_scale: float = fz.option(0.5, "scaled: least factor.", minimum=0.1, maximum=10)
    max_scale: float = fz.option(2.0, "scaled: greatest factor.", minimum=0.1, maximum=10)
    max_stretch: float = fz.option(0.25, "stretched: greatest change of shape, as a share.", minimum=0, maximum=1)
    max_relight: float = fz.option(0.2, "relit: greatest change of brightness and contrast.", minimum=0, maximum=1)
    max_feather: float = fz.option(0.15, "feathered: widest soft edge, as a share of the side.", minimum=0, maximum=0.5)
    max_copies: int = fz.option(4, "multiple: most pastes in a picture.", minimum=2, maximum=50)
    post: tuple[str, ...] = fz.option(
        ("none",),
        f"Treatments, one drawn for each forgery and its authentic twin: {', '.join(TREATMENTS)}, or as in blur+jpeg.",
    )
    min_quality: int = fz.option(50, "jpeg: least quality.", minimum=1, maximum=100)
    max_quality: int = fz.option(100, "jpeg: greatest quality.", minimum=1, maximum=100)
    min_snr: float = fz.option(
        25.0, "noise: least signal-to-noise ratio, in dB; the most is 50.", minimum=0, maximum=50
    )
    max_blur: float = fz.option(1.5, "blur: greatest σ, in pixels; the least is 0.4.", minimum=0.4, maximum=10)

    def __post_init__(self) -> None:
        for option, values, known in (("kinds", self.kinds, KINDS), ("post", self.post, TREATMENTS)):
            for name in "+".join(values).split("+"):
                if name not in known:
                    raise ValueError(f"Option '{option}' cannot hold '{name}'. Choose from: {', '.join(known)}.")
        for name in ("size", "scale", "quality"):
            if 0 < getattr(self, f"max_{name}") < getattr(self, f"min_{name}"):
                raise ValueError(f"Option 'max_{name}' must not be less than 'min_{name}'.")
