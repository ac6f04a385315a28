"""Runs the layout network with OpenCV, so that pictures need no torch."""

import threading
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

import fz
from fz_copymove.layout.architecture import CELL, COARSEST, INPUTS, LAYERS, NORM_EPSILON, PLANES, SUBCELLS, input_planes
from fz_copymove.layout.onnx import Graph
from fz_copymove.shared.arrays import Bytes, Floats

SHIPPED = Path(__file__).with_name("layout.safetensors")


class Network:
    """The network with one set of weights. Threads may share it."""

    def __init__(self, weights: fz.Weights) -> None:
        self.sha256, self._lock = weights.sha256, threading.Lock()
        try:
            self._net = cv2.dnn.readNetFromONNX(_graph(weights).encoded(INPUTS))
        except (KeyError, ValueError, cv2.error):
            raise fz.UsageError(f"The weights in {weights.path} do not fit the layout network.") from None

    def __call__(self, pixels: Bytes) -> Floats:
        """(H, W, 3) RGB to (PLANES, H / CELL, W / CELL) log odds."""
        height, width = pixels.shape[:2]
        padded = cv2.copyMakeBorder(pixels, 0, -height % COARSEST, 0, -width % COARSEST, cv2.BORDER_REPLICATE)
        with self._lock:
            self._net.setInput(input_planes(np.asarray(padded, np.uint8))[None])
            packed = self._net.forward()[0]
            rows, columns = packed.shape[1:]
            odds = np.empty((PLANES, rows * SUBCELLS, columns * SUBCELLS), np.float32)
            for index, (down, across) in enumerate(np.ndindex(SUBCELLS, SUBCELLS)):
                odds[:, down::SUBCELLS, across::SUBCELLS] = packed[index :: SUBCELLS**2]
        return odds[:, : -(-height // CELL), : -(-width // CELL)]


def load_network(location: str = "") -> Network:
    """The weights that training left in or beside `location`; the shipped ones if there are none."""
    path = Path(location).expanduser()
    own = (path if path.is_dir() else path.parent) / SHIPPED.name
    file = own if location and own.exists() else SHIPPED
    return _network(file, file.stat().st_mtime_ns)


@lru_cache(2)
def _network(file: Path, modified: int) -> Network:
    return Network(fz.load_weights(file, "layout"))


def _graph(weights: fz.Weights) -> Graph:
    graph, outputs = Graph(), list[str]()
    for index, layer in enumerate(LAYERS):
        norm = weights.under(f"norms.{index}.")
        gain = norm["weight"] / np.sqrt(norm["running_var"] + NORM_EPSILON)  # normalising is folded into the kernel
        kernel = weights.arrays[f"kernels.{index}"] * gain[:, None]
        convolved = graph.add(
            "Conv",
            outputs[-1] if outputs else graph.source,
            graph.constant(kernel.reshape(layer.channels, layer.kernel, layer.kernel, -1).transpose(0, 3, 1, 2)),
            graph.constant(norm["bias"] - gain * norm["running_mean"]),
            kernel_shape=[layer.kernel] * 2,
            strides=[layer.stride] * 2,
            dilations=[layer.dilation] * 2,
            pads=[layer.padding] * 4,
        )
        output = graph.add("Relu", convolved)
        if layer.joins is not None:
            factors = graph.constant(np.array([1.0, 1, 2, 2]))
            rounding = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            doubled = graph.add("Resize", output, "", factors, mode="nearest", **rounding)
            output = graph.add("Add", doubled, outputs[layer.joins])
        outputs.append(output)
    head = [graph.constant(weights.arrays[f"head.{name}"]) for name in ("weight", "bias")]
    graph.add("Conv", outputs[-1], *head, kernel_shape=[1, 1])
    return graph
