"""Where a method's code may run, and the record of where it did."""

import os
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from fz.errors import UsageError

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "cuda"]
GPU_BYTES_A_WORKER = 3e9  # a CUDA context of about 0.5 GB, and the 2 GB that detectors are held to
WORKER_NUMBER = "FZ_WORKER"  # in a worker's environment: which of a run's processes it is, from 0


@dataclass(frozen=True)
class Runtime:
    """Where code may run: the device that the user chose, this process's share of the cores, and the seed.

    `used` is filled in by the methods below, for the result.
    """

    device: Device = "auto"
    threads: int = 1
    seed: int = 0
    used: dict[str, str] = field(default_factory=dict, init=False, compare=False, repr=False)

    def torch_device(self, *, gpu_pays: bool = True) -> str:
        """Import torch, hold it to `threads` and name the device.

        Under `auto`, CUDA needs `gpu_pays`, a GPU that runs torch's kernels, and room on it for this worker.
        """
        _torch().set_num_threads(self.threads)
        if self.device == "auto":
            on_gpu = gpu_pays and int(os.environ.get(WORKER_NUMBER, 0)) < gpu_workers() and gpu_runs_kernels()
        else:
            on_gpu = self.device == "cuda" and gpu_runs_kernels()
        self.used.update(device="cuda" if on_gpu else "cpu", precision="float32")
        return self.used["device"]

    def torch_precision(self, device: str) -> "torch.autocast":
        """A context that computes in bfloat16 where the hardware has it; emulated, it is slower than float32."""
        library = _torch()
        if device == "cuda":
            native = library.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = library.cpu.get_capabilities().get("avx512_bf16", False)
        self.used["precision"] = "bfloat16" if native else "float32"
        context: torch.autocast = library.autocast(device, library.bfloat16, enabled=bool(native))
        return context


def _torch() -> Any:
    try:
        import torch
    except ModuleNotFoundError:
        raise UsageError(TORCH_ADVICE) from None
    return torch


TORCH_ADVICE = "This needs PyTorch, which is not installed. `pip install torch` gets it."


@cache
def gpu_workers() -> int:
    """How many processes the GPU has memory for; 0 without one. Asking takes none of that memory."""
    cuda = _torch().cuda
    return max(1, int(cuda.get_device_properties(0).total_memory / GPU_BYTES_A_WORKER)) if cuda.is_available() else 0


@cache
def gpu_runs_kernels() -> bool:
    """torch calls a GPU available even if it is too old or too new for the kernels in this build."""
    library = _torch()
    try:
        if not gpu_workers():
            return False
        ones = library.ones(1, 1, 3, 3, device="cuda")
        return bool(library.nn.functional.conv2d(ones, ones).item() == 9)
    except (RuntimeError, AssertionError):  # a build without CUDA raises the latter
        return False
