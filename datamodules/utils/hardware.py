"""The devices at hand and the precision that suits them, found without importing torch."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import joblib

FIRST_BF16_CAPABILITY = 8.0


@dataclass(frozen=True)
class Gpu:
    index: str
    uuid: str
    name: str
    capability: float
    mebibytes: int


@cache
def gpus() -> tuple[Gpu, ...]:
    """The NVIDIA cards that CUDA_VISIBLE_DEVICES lets this process use."""
    if not shutil.which("nvidia-smi"):
        return ()
    query = [
        "--query-gpu=index,uuid,name,compute_cap,memory.total",
        "--format=csv,noheader,nounits",
    ]
    listing = subprocess.run(["nvidia-smi", *query], capture_output=True, text=True, check=False)
    rows = [line.split(", ") for line in listing.stdout.splitlines() if listing.returncode == 0]
    cards = [
        Gpu(index, uuid, name, float(capability), int(memory) if memory.isdigit() else 0)
        for index, uuid, name, capability, memory in rows
    ]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return tuple(cards)
    return tuple(card for card in cards if {card.index, card.uuid} & set(visible.split(",")))


@cache
def _processor() -> dict[str, str]:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    return {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}


def _gpu_for(accelerator: str) -> Gpu | None:
    return None if accelerator == "cpu" else next(iter(gpus()), None)


def best_precision(accelerator: str = "auto") -> str:
    """Mixed precision where the hardware has it. Emulated bf16 is slower than fp32."""
    if gpu := _gpu_for(accelerator):
        return "bf16-mixed" if gpu.capability >= FIRST_BF16_CAPABILITY else "16-mixed"
    flags = _processor().get("flags", "").split()
    return "bf16-mixed" if {"avx512_bf16", "amx_bf16"} & set(flags) else "32-true"


def describe(accelerator: str = "auto") -> str:
    if gpu := _gpu_for(accelerator):
        return gpu.name
    return f"{_processor().get('model name', platform.machine())}, {joblib.cpu_count()} cores"
