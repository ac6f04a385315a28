"""Drawn clips for the tests of `removal`."""

import cv2
import numpy as np


def ground(height, width, seed=0):
    field = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal((height, width), np.float32), (0, 0), 2.5)
    return 110 + 25 * field / field.std()


def yard(frames=70, gone=range(0)):
    """A dark figure crosses a noisy yard; in the frames `gone`, a still of the yard is pasted over it."""
    empty, figure = ground(144, 192), ground(48, 24, 1) - 70
    clip = empty + np.random.default_rng(0).normal(0, 3, (frames, 144, 192))
    still = clip[0].copy()
    for time in range(1, frames):
        x = 10 + 2 * time
        clip[time, 50:98, x : x + 24] += figure - empty[50:98, x : x + 24]
        if time in gone:
            clip[time, 44:104, x - 6 : x + 30] = still[44:104, x - 6 : x + 30]
    return clip.clip(0, 255).astype(np.uint8)


def pan(frames, speed=2):
    wide = ground(144, 192 + speed * frames).astype(np.uint8)
    return np.stack([wide[:, speed * time : speed * time + 192] for time in range(frames)])
