"""The frame AUC of a method on a set from `fz forge`: over all, and for each kind against all pristine frames.

python benchmarks/frame_auc.py METHOD WEIGHTS SET
"""

import sys

import numpy as np

import fz
from fz_video.labels import frame_auc

if __name__ == "__main__":
    method, weights, folder = sys.argv[1:]
    forged, pristine = {}, []
    for sample in fz.load_dataset(folder).samples:
        (result,) = fz.detect(sample.path, method, options={"weights": weights}, device="cpu", threads=1)
        scores = np.array(result.frame_scores.scores)
        truth = np.isin(range(len(scores)), [n for first, last in sample.spans for n in range(first, last + 1)])
        pristine.append((truth[~truth], scores[~truth]))
        if sample.forged:
            forged.setdefault(sample.kind, []).append((truth[truth], scores[truth]))
    for kind, clips in (("all", [clip for own in forged.values() for clip in own]), *sorted(forged.items())):
        print(f"{kind}: {frame_auc(clips + pristine):.2f} on {len(clips)} forged clips")
