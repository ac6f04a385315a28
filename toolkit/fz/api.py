"""The public names, which `fz` hands out when they are first asked for."""

from fz.batch.matching import index, match
from fz.errors import FzError, MediaError, UsageError
from fz.lab.compare import Comparison, compare
from fz.lab.datasets import load_dataset
from fz.lab.forge import forge
from fz.lab.frame_masks import read_frame_masks, write_frame_masks
from fz.lab.train import train
from fz.lab.truth import read_truth
from fz.media.file import Container, File, Packet, Stream
from fz.media.image import Image
from fz.media.parts import Contents, PicturePart, VideoPart
from fz.media.video import Frame, Video
from fz.plugin.hookspecs import hookimpl
from fz.plugin.options import option
from fz.plugin.readers import may_be_media, media_kind, open_file, open_video, read_image
from fz.plugin.runtime import Runtime
from fz.plugin.screening import ScreeningOptions
from fz.plugin.specs import (
    API_VERSION,
    Attack,
    BuiltinDataset,
    Candidate,
    Command,
    Dataset,
    Described,
    ErrorRates,
    Features,
    Forger,
    Layout,
    Matcher,
    Method,
    Reader,
    Sample,
)
from fz.plugin.weights import Weights, load_weights
from fz.results import (
    Area,
    Box,
    Detection,
    Fact,
    Finding,
    FrameScores,
    Group,
    Illustration,
    Region,
    Result,
    Verdict,
    groups,
    verdict,
)
from fz.results.masks import bounding_box
from fz.runner.calls import detect, methods
from fz.store.files import whole_file
from fz.store.index import nearest_pairs
from fz.store.weights import save_weights

__all__ = [
    "API_VERSION",
    "Area",
    "Attack",
    "Box",
    "BuiltinDataset",
    "Candidate",
    "Command",
    "Comparison",
    "Container",
    "Contents",
    "Dataset",
    "Described",
    "Detection",
    "ErrorRates",
    "Fact",
    "Features",
    "File",
    "Finding",
    "Forger",
    "Frame",
    "FrameScores",
    "FzError",
    "Group",
    "Illustration",
    "Image",
    "Layout",
    "Matcher",
    "MediaError",
    "Method",
    "Packet",
    "PicturePart",
    "Reader",
    "Region",
    "Result",
    "Runtime",
    "Sample",
    "ScreeningOptions",
    "Stream",
    "UsageError",
    "Verdict",
    "Video",
    "VideoPart",
    "Weights",
    "bounding_box",
    "compare",
    "detect",
    "forge",
    "groups",
    "hookimpl",
    "index",
    "load_dataset",
    "load_weights",
    "match",
    "may_be_media",
    "media_kind",
    "methods",
    "nearest_pairs",
    "open_file",
    "open_video",
    "option",
    "read_frame_masks",
    "read_image",
    "read_truth",
    "save_weights",
    "train",
    "verdict",
    "whole_file",
    "write_frame_masks",
]
