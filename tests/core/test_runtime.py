"""fz as a guest in another program's process, and on machines with a useless GPU or without torch."""

import itertools
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fz
from fz.plugin import runtime

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)


def method(run):
    return fz.Method("probe", lambda image, options, own: fz.Detection("not-found", details={"seen": run(image, own)}))


def test_paths_may_be_text_and_pictures_pillows(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(PIXELS).convert("P").save(path := str(tmp_path / "a.png"), exif=exif)
    total = method(lambda image, _: [image.width, int(image.pixels.sum())])
    with PIL.Image.open(path) as picture:
        seen = [fz.detect(source, total)[0].details["seen"] for source in (path, picture, fz.read_image(path))]
    assert seen == [seen[0]] * 3 and seen[0][0] == 40 and fz.media_kind(path) == "image"


def test_overlapping_calls_leave_the_process_as_they_found_it(tmp_path, monkeypatch):
    def state():
        return list(warnings.filters), PIL.Image.MAX_IMAGE_PIXELS, cv2.getNumThreads(), sys.stdout

    def call(number):
        def run(image, own):  # the first to come is the first to leave, which undoes a plain save and restore
            entered[number].set()
            warnings.simplefilter("ignore")
            return (left if number else entered[1]).wait(30)

        number and entered[0].wait(30)
        [result] = fz.detect(tmp_path / "a.png", method(run), threads=5 + number)
        left.set()
        return result.details["seen"]

    PIL.Image.fromarray(PIXELS).save(tmp_path / "a.png")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 100)
    before, entered, left = state(), [threading.Event(), threading.Event()], threading.Event()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(call, range(2))) == [True, True]
    assert state() == before


@pytest.fixture
def gpu(monkeypatch):
    """Stands in for torch on a machine with a GPU of 8 GB, which runs kernels until `works` is cleared."""

    def ones(*_, device):
        if not card.works:
            raise RuntimeError("no kernel image is available for execution on the device")
        return np.float32(3)

    card = SimpleNamespace(works=True, total_memory=8e9)
    cuda = SimpleNamespace(is_available=lambda: True, get_device_properties=lambda _: card)
    functional = SimpleNamespace(conv2d=np.multiply)
    torch = SimpleNamespace(cuda=cuda, ones=ones, nn=SimpleNamespace(functional=functional), set_num_threads=int)
    monkeypatch.setattr(runtime, "_torch", lambda: torch)
    for cached in ("gpu_workers", "gpu_runs_kernels"):
        monkeypatch.setattr(runtime, cached, getattr(runtime, cached).__wrapped__)
    return card


ON_TORCH = method(lambda _, own: own.torch_device())


def test_auto_takes_the_cpu_where_the_gpu_runs_no_kernel(gpu):
    assert fz.detect(PIXELS, ON_TORCH)[0].device == "cuda"
    gpu.works = False
    [result] = fz.detect(PIXELS, ON_TORCH)
    assert (result.status, result.device, result.precision) == ("not-found", "cpu", "float32")
    with pytest.raises(fz.UsageError, match="runs its kernels"):
        fz.detect(PIXELS, ON_TORCH, device="cuda")


def test_only_as_many_workers_as_fit_take_the_gpu(gpu, monkeypatch):
    devices = []
    for number in range(4):
        monkeypatch.setenv(runtime.WORKER_NUMBER, str(number))
        devices.append(fz.Runtime().torch_device())
    assert devices == ["cuda", "cuda", "cpu", "cpu"]


def test_what_fails_on_the_gpu_is_done_again_on_the_cpu_unless_the_gpu_was_asked_for(gpu):
    greedy = method(lambda _, own: 1 / (own.torch_device() == "cpu"))
    outcomes = [fz.detect(PIXELS, greedy, device=device)[0] for device in ("auto", "cuda")]
    assert [(result.status, result.device) for result in outcomes] == [("not-found", "cpu"), ("failed", "cuda")]


WITHOUT_TORCH = """
import importlib.metadata, sys
found = importlib.metadata.version
def version(name):
    if name == "torch":
        raise importlib.metadata.PackageNotFoundError(name)
    return found(name)
importlib.metadata.version = version
class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError("No module named 'torch'", name=name)
sys.meta_path.insert(0, NoTorch())
import fz, fz.testing, pathlib
picture, clip = fz.testing._pictures()["a picture with a clone"], fz.testing._clips(pathlib.Path())["a black clip"]
for source in (picture, clip):
    for result in fz.detect(source, threads=1):
        print(result.method, result.reason if result.status == "failed" else "ran", sep=": ")
"""


def test_without_torch_only_what_needs_it_fails(tmp_path):
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], cwd=tmp_path, capture_output=True, text=True)
    outcomes = dict(line.split(": ", 1) for line in done.stdout.splitlines())
    assert outcomes.pop("removal") == runtime.TORCH_ADVICE, done.stderr
    assert {"clone", "replay"} <= set(outcomes) and set(outcomes.values()) == {"ran"}


statuses = st.sampled_from(["found", "not-found", "inconclusive", "skipped", "failed"])
results = st.builds(fz.Result, path=st.just(""), method=st.sampled_from("abc"), status=statuses, score=st.floats(0, 1))


@given(st.lists(results, min_size=1, max_size=4))
def test_a_verdict_clears_only_what_every_method_cleared_in_any_order(own):
    [verdict] = {fz.verdict(order) for order in itertools.permutations(own)}
    given_statuses = {result.status for result in own} - {"skipped"}
    assert (verdict.status == "not-found") == (given_statuses == {"not-found"})
    assert (verdict.status == "found") == ("found" in given_statuses)
    assert verdict.score == max(result.score for result in own if result.status == verdict.status)
