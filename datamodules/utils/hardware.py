"""The devices at hand and the precision that suits them, found without importing torch."""

import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import joblib

FIRST_BF16_CAPABILITY = 8.0
MEBIBYTE = 2**20
PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
MIG_INSTANCE = re.compile(r"(MIG \S*?(\d+)gb\S*)\s+Device\s+\d+: \(UUID: (MIG-[^)]+)\)")


@dataclass(frozen=True)
class Gpu:
    index: str
    uuid: str
    name: str
    capability: float
    mebibytes: int


def _nvidia_smi(*options: str) -> str:
    listing = subprocess.run(["nvidia-smi", *options], capture_output=True, text=True, check=False)
    return "" if listing.returncode else listing.stdout


@cache
def gpus() -> tuple[Gpu, ...]:
    """The NVIDIA cards, or their MIG instances, that CUDA_VISIBLE_DEVICES lets this process use."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible == "" or not shutil.which("nvidia-smi"):
        return ()
    fields = "--query-gpu=index,uuid,name,compute_cap,memory.total"
    lines = _nvidia_smi(fields, "--format=csv,noheader,nounits").splitlines()
    cards = [
        Gpu(index, uuid, name, float(capability), int(memory) if memory.isdigit() else 0)
        for index, uuid, name, capability, memory in (line.split(", ") for line in lines)
    ]
    listing = _nvidia_smi("--list-gpus")
    devices = [device for card in cards for device in _instances(card, listing) or [card]]
    if visible is None:
        return tuple(devices)
    chosen = []
    for name in map(str.strip, visible.split(",")):
        named = [one for one in devices if one.index == name or one.uuid.startswith(name or " ")]
        if name.startswith("MIG-"):  # a container may hide the instances from nvidia-smi
            named += [replace(card, uuid=name, mebibytes=0) for card in cards]
        if not named:
            break  # as CUDA does
        chosen.append(named[0])
    return tuple(chosen)


def _instances(card: Gpu, listing: str) -> list[Gpu]:
    own_lines = listing.partition(card.uuid)[2].partition("\nGPU ")[0]
    return [
        replace(card, uuid=uuid, name=f"{card.name} {profile}", mebibytes=1000 * int(gigabytes))
        for profile, gigabytes, uuid in MIG_INSTANCE.findall(own_lines)
    ]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _fields(path: Path) -> dict[str, str]:
    pairs = (line.partition(":") for line in _read(path).splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


@cache
def _processor() -> dict[str, str]:
    return _fields(PROC / "cpuinfo")


def cores() -> int:
    """The physical cores that this process may use. Not every Slurm enforces its grant."""
    granted = os.environ.get("SLURM_CPUS_ON_NODE", "")
    present = joblib.cpu_count(only_physical_cores=True)
    return min(present, int(granted)) if granted.isdigit() else present


def free_mebibytes() -> int:
    """The memory that new processes can have, within any container's or Slurm job's limit."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MEBIBYTE]
    if available := _fields(PROC / "meminfo").get("MemAvailable"):
        limits.append(int(available.split()[0]) // 1024)
    for line in _read(PROC / "self" / "cgroup").splitlines():
        _, controller, name = line.split(":", 2)
        for group in (Path(name), *Path(name).parents):
            folder = CGROUPS / controller / group.relative_to("/")
            limit = _read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes")
            limits += [int(limit) // MEBIBYTE] if limit.strip().isdigit() else []
    per_node, per_core, granted = (
        int(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return min(filter(None, [*limits, per_node, per_core * granted]))


def gpu_for(accelerator: str) -> Gpu | None:
    return None if accelerator == "cpu" else next(iter(gpus()), None)


def best_precision(accelerator: str = "auto") -> str:
    """Mixed precision where the hardware has it. Emulated bf16 is slower than fp32."""
    if gpu_for(accelerator):
        oldest = min(gpu.capability for gpu in gpus())
        return "bf16-mixed" if oldest >= FIRST_BF16_CAPABILITY else "16-mixed"
    flags = _processor().get("flags", "").split()
    return "bf16-mixed" if {"avx512_bf16", "amx_bf16"} & set(flags) else "32-true"


def describe(accelerator: str = "auto") -> str:
    if gpu := gpu_for(accelerator):
        return gpu.name
    if accelerator in ("cuda", "gpu"):
        return "a GPU that nvidia-smi does not list"
    name = _processor().get("model name", platform.machine())
    return f"{name}, {cores()} core{'s' if cores() > 1 else ''}"
