"""Measures `history` on folders of real files. `fields` needs exiftool and ffprobe on PATH.

python benchmarks/history.py fields FOLDER...      agreement with ExifTool and ffprobe
python benchmarks/history.py previews FOLDER...    false alarms as the files are, and misses once a square is planted
python benchmarks/history.py time FOLDER...        its CPU time over that of the other default methods
"""

import argparse
import hashlib
import io
import json
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import PIL.Image

import fz

EXIFTOOL = {
    "Camera": ("IFD0:Make", "IFD0:Model"),
    "Lens": ("ExifIFD:LensModel",),
    "Software": ("IFD0:Software", "XMP-xmp:CreatorTool", "PNG:Software", "PDF:Creator", "XML:Application"),
    "Taken": ("ExifIFD:DateTimeOriginal",),
    "Modified": ("IFD0:ModifyDate", "PDF:ModifyDate"),
    "Created": ("PDF:CreateDate",),
    "Modified (XMP)": ("XMP-xmp:ModifyDate",),
    "Edit history": ("XMP-xmpMM:HistorySoftwareAgent",),
    "Producer": ("PDF:Producer",),
}
PRESENCE = {
    "Place": ("GPS:GPSLatitude", "Keys:GPSCoordinates", "UserData:GPSCoordinates"),
    "Serial number": ("ExifIFD:SerialNumber", "Nikon:SerialNumber", "Canon:SerialNumber", "XMP-aux:SerialNumber"),
    "EXIF thumbnail": ("IFD1:ThumbnailImage",),
}
SIDES = (0.05, 0.1, 0.2)  # of the planted square, as shares of the picture's longer side


def history(path):
    [result] = fz.detect(path, "history", options={"personal": True}, threads=1)
    return result, {fact.name: fact.value for fact in result.facts}


def output(*command):
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


def bare(value):
    """The two programs punctuate dates differently."""
    return "".join(filter(str.isalnum, str(value).replace("T", "").lower())) if value else ""


def fields(paths):
    tallies = defaultdict(list)
    for path, tags in zip(paths, output("exiftool", "-j", "-G1", "-n", "-a", *paths), strict=True):
        result, facts = history(path)
        if result.status == "failed":
            continue
        video = result.media["kind"] == "video"
        expected = probed(path) if video else []
        for name, keys in {} if video else EXIFTOOL.items():
            expected += [(name, np.ravel(tags[key])[-1]) for key in keys if bare(tags.get(key))]
        checks = [(name, value, bare(value) in bare(facts.get(name))) for name, value in expected]
        checks += [(name, "present", name in facts) for name, keys in PRESENCE.items() if any(map(tags.get, keys))]
        for name, value, agrees in checks:
            tallies[f"{name.rstrip(' 0123456789')}, {'video' if video else 'other'}"].append(agrees)
            if not agrees:
                print(f"{path}: {name} is {facts.get(name)!r}, not {value!r}")
    report(tallies)


def probed(path):
    shown = "format:stream:packet=stream_index,flags"
    probe = output("ffprobe", "-v", "quiet", "-of", "json", "-show_entries", shown, path)
    tags = {key.lower(): value for key, value in probe["format"].get("tags", {}).items()}
    expected = [("Encoder", tags.get("encoder")), ("Created", tags.get("creation_time"))]
    expected += [("Container", tags.get("major_brand") if "mov" in probe["format"]["format_name"] else None)]
    for stream in probe["streams"]:
        keys = ("codec_name", "profile", "width", "height", "pix_fmt", "sample_rate")
        expected += [
            (f"Stream {stream['index'] + 1}", stream.get(key)) for key in keys if stream["codec_type"] != "data"
        ]
    counts = Counter(packet["stream_index"] for packet in probe["packets"])
    main = max(probe["streams"], key=lambda one: (counts[one["index"]] > 1) * one.get("width", 0))["index"]
    flags = [one["flags"] for one in probe["packets"] if one["stream_index"] == main and "D" not in one["flags"]]
    keys = sum("K" in one for one in flags)
    expected += [("Coded frames", len(flags)), ("Key frames", "Every frame" if keys == len(flags) > 1 else keys)]
    return [(name, value) for name, value in expected if value]


def previews(paths):
    tallies, rng = defaultdict(list), np.random.default_rng(0)
    for path in {hashlib.sha256(path.read_bytes()).digest(): path for path in paths}.values():
        result, facts = history(path)
        compared = [
            value
            for value in facts.values()
            if any(f"; it {word}" in value for word in ("matches", "differs", "resembles"))
        ]
        if not compared:
            continue
        tallies["found as it is"].append(any(finding.regions for finding in result.findings))
        if result.media["format"] in ("JPEG", "MPO") and "EXIF thumbnail" in facts:
            for side in SIDES:
                with tempfile.NamedTemporaryFile(suffix=".jpg") as file:
                    Path(file.name).write_bytes(planted(path, side, rng))
                    tallies[f"missed with a square of {side:.0%}"].append(not history(file.name)[0].findings)
    report(tallies)


def planted(path, side, rng):
    """A square is copied from one random place to another, however alike they are, and the EXIF is kept."""
    picture = PIL.Image.open(path)
    pixels = np.array(picture.convert("RGB"))
    size = min(round(side * max(picture.size)), min(picture.size) // 2)
    (x, y), (u, v) = rng.integers(0, np.subtract(picture.size, size), (2, 2))
    pixels[y : y + size, x : x + size] = pixels[v : v + size, u : u + size].copy()
    PIL.Image.fromarray(pixels).save(data := io.BytesIO(), "JPEG", quality=90, exif=picture.info["exif"][:65533])
    return data.getvalue()


def added_time(paths):
    def seconds(path, methods):
        start = time.process_time()
        fz.detect(path, methods, threads=1, device="cpu")
        return time.process_time() - start

    idle = fz.Method("idle", lambda *_: fz.Detection("not-found"), media="file")  # costs what reading the file does
    others = [method for method in fz.methods() if method.default and method.name != "history"]
    seconds(paths[0], None)  # for the imports
    times = np.array([(seconds(path, "history") - seconds(path, idle), seconds(path, others)) for path in paths])
    shares = times[:, 0] / times[:, 1]
    print(f"{len(paths)} files: {times[:, 0].sum() / times[:, 1].sum():.1%} in all, at most {shares.max():.1%}")


def report(tallies):
    for name, values in sorted(tallies.items()):
        print(f"{name}: {sum(values)} of {len(values)}")


if __name__ == "__main__":
    jobs = {"fields": fields, "previews": previews, "time": added_time}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    found = (path for folder in arguments.folders for path in sorted(folder.rglob("*")))
    jobs[arguments.job]([path for path in found if path.is_file() and fz.may_be_media(path)])
