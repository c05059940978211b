"""Selection of the device and the compute precision."""

import ctypes
import os
import platform
from dataclasses import dataclass

import torch
from torch import nn

from forxa.errors import ForxaError
from forxa.runtime.cpu import count_usable_cores
from forxa.runtime.cuda_build import has_usable_gpu
from forxa.runtime.gpu_memory import estimate_token_bytes
from forxa.settings import RuntimeSettings

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
CPU_MICRO_BATCH_TOKENS = 2048
MAX_GPU_MICRO_BATCH_TOKENS = 65_536
GRAPH_TOKENS_PER_MULTIPROCESSOR = 32
KERNEL_CACHE_CAPACITY = 64  # oneDNN compiles one kernel per shape, and its default of 1,024 fragments the heap


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    settings: RuntimeSettings

    @classmethod
    def configure_process(cls, settings: RuntimeSettings) -> "Hardware":
        """Configure the allocator, threads and CUDA device of this process, then detect the hardware."""
        disable_malloc_trimming()
        for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(name, str(KERNEL_CACHE_CAPACITY))
        process_count = int(os.getenv("LOCAL_WORLD_SIZE", "1"))  # set by torchrun
        torch.set_num_threads(max(min(torch.get_num_threads(), count_usable_cores()) // process_count, 1))
        torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN builds an execution plan for every new batch shape
        if process_count > 1 and settings.device != "cpu" and torch.cuda.is_available():
            if process_count > (gpu_count := torch.cuda.device_count()):
                raise ForxaError(f"{process_count} processes need a GPU each, but torch finds {gpu_count}")
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        return cls.from_settings(settings)

    @classmethod
    def from_settings(cls, settings: RuntimeSettings) -> "Hardware":
        """Resolve `auto` values, with no side effect on the process."""
        is_gpu = settings.device != "cpu" and has_usable_gpu()
        if settings.device == "cuda" and not is_gpu:
            raise ForxaError("the device is set to cuda, but torch finds no GPU")
        precision = select_fastest_precision(is_gpu) if settings.precision == "auto" else settings.precision
        return cls(torch.device("cuda" if is_gpu else "cpu"), precision, settings)

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    def autocast(self) -> torch.autocast:
        is_enabled = self.precision != "fp32"
        return torch.autocast(self.device.type, self.dtype if is_enabled else None, enabled=is_enabled)

    def cast_linear_layers(self, model: nn.Module) -> None:
        """Cast to the compute dtype once, which autocast would otherwise repeat in every forward pass."""
        for module in model.modules():
            if isinstance(module, nn.Linear):
                module.to(self.dtype)

    def should_compile(self, is_long_run: bool) -> bool:
        if self.settings.compile != "auto":
            return self.settings.compile == "always"
        return is_long_run and self.device.type == "cuda" and torch.cuda.get_device_capability() >= (8, 0)

    def get_max_graph_tokens(self) -> int:
        """Return the size of the largest micro-batch to replay as a CUDA graph. Larger ones are not launch-bound."""
        if self.device.type != "cuda" or not self.should_compile(is_long_run=True):
            return 0
        return GRAPH_TOKENS_PER_MULTIPROCESSOR * torch.cuda.get_device_properties(self.device).multi_processor_count

    def get_micro_batch_tokens(self, layer_count: int, hidden_size: int) -> int:
        if self.settings.tokens_per_pass:
            return self.settings.tokens_per_pass
        if self.device.type == "cpu":
            return CPU_MICRO_BATCH_TOKENS
        share_bytes = (self.settings.gpu_share or 1) * torch.cuda.get_device_properties(self.device).total_memory
        return min(int(0.7 * share_bytes) // estimate_token_bytes(layer_count, hidden_size), MAX_GPU_MICRO_BATCH_TOKENS)

    def __str__(self) -> str:
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {self.precision}"
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        return f"CPU ({name}), {torch.get_num_threads()} thread(s), {self.precision}"


def select_fastest_precision(is_gpu: bool) -> str:
    """Select 16 bits only with native support: emulation is many times slower than fp32."""
    if is_gpu:
        major_version, _ = torch.cuda.get_device_capability()
        return "bf16" if major_version >= 8 else "fp16" if major_version == 7 else "fp32"
    capabilities = torch.cpu.get_capabilities()
    return "bf16" if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else "fp32"


def disable_malloc_trimming() -> None:
    """Stop glibc from unmapping freed tensors, which causes page faults at every step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_trim_threshold, 2**31 - 1)
        libc.mallopt(m_mmap_max, 0)
