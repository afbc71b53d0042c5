"""Cards, cores and memory as the system reports them, and a disk that is full."""

import errno
import os
from pathlib import Path

import pytest
import torch

from datamodules.utils import hardware
from datamodules.utils.files import atomic
from models.training import checkpoints

NVIDIA_SMI = """#!/bin/sh
if [ "$1" = --list-gpus ]; then cat <<LIST
GPU 0: NVIDIA A100 (UUID: GPU-aa11)
  MIG 3g.20gb     Device  0: (UUID: MIG-1111)
  MIG 1g.5gb      Device  1: (UUID: MIG-2222)
GPU 1: Tesla V100 (UUID: GPU-bb22)
LIST
else cat <<LIST
0, GPU-aa11, NVIDIA A100, 8.0, [Insufficient Permissions]
1, GPU-bb22, Tesla V100, 7.0, 16384
LIST
fi
"""


@pytest.fixture
def cards(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text(NVIDIA_SMI)
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(hardware, "gpus", hardware.gpus.__wrapped__)


@pytest.mark.parametrize(
    ("visible", "expected"),
    [
        (None, ["MIG-1111", "MIG-2222", "GPU-bb22"]),
        ("MIG-2222", ["MIG-2222"]),
        ("MIG-unlisted", ["MIG-unlisted"]),
        ("GPU-bb,0", ["GPU-bb22", "MIG-1111"]),
        ("1,-1,0", ["GPU-bb22"]),
        ("", []),
    ],
)
def test_the_visible_devices_are_those_that_cuda_would_use(cards, monkeypatch, visible, expected):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.uuid for gpu in hardware.gpus()] == expected


def test_a_mig_instance_is_recorded_as_a_gpu_with_its_own_memory(cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-2222")
    assert hardware.describe() == "NVIDIA A100 MIG 1g.5gb"
    assert (hardware.gpus()[0].mebibytes, hardware.best_precision()) == (5000, "bf16-mixed")


def test_a_containers_or_a_slurm_jobs_limits_count(tmp_path, monkeypatch):
    files = {
        "proc/meminfo": "MemAvailable:  921600 kB",
        "proc/self/cgroup": "0::/job/step",
        "cgroup/job/step/memory.max": "max",
        "cgroup/job/memory.max": "max",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(hardware, "PROC", tmp_path / "proc")
    monkeypatch.setattr(hardware, "CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr("joblib.cpu_count", lambda **_: 64)
    assert (hardware.cores(), hardware.free_mebibytes()) == (64, 900)
    (tmp_path / "cgroup/job/memory.max").write_text(str(700 * 2**20))
    assert hardware.free_mebibytes() == 700
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    assert (hardware.cores(), hardware.free_mebibytes()) == (4, 400)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named_as_such_and_the_earlier_file_stays(tmp_path):
    (path := tmp_path / "model.ckpt").write_text("earlier")
    with pytest.raises(OSError, match=f"model.ckpt .* {os.strerror(errno.ENOSPC)}"), atomic(path):
        checkpoints.write(Path("/dev/full"), {"weight": torch.zeros(100_000)})
    assert path.read_text() == "earlier"
