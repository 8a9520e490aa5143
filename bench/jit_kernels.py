"""Kernels compiled as the program runs, by Triton and by NVRTC through CuPy. Prints digests."""

import hashlib
from typing import Any

import cupy
import torch
import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]
def triton_softmax(source: tl.tensor, target: tl.tensor, width: tl.constexpr) -> None:
    cells = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(source + cells)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(target + cells, powers / tl.sum(powers, 0))


@triton.jit  # type: ignore[misc]
def triton_matmul(left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)[None, :]
    sums = tl.zeros((128, 128), tl.float32)
    for first in range(0, side, 64):
        inner = first + tl.arange(0, 64)
        a = tl.load(left + rows * side + inner[None, :])
        b = tl.load(right + inner[:, None] * side + columns)
        sums = tl.dot(a, b, sums)
    tl.store(target + rows * side + columns, sums)


def show(name: str, array: Any) -> None:
    print(name, hashlib.sha256(array.tobytes()).hexdigest()[:16])


def main() -> None:
    torch.manual_seed(0)
    source = torch.randn(4096, 4096).cuda()
    target = torch.empty_like(source)
    for width in (1024, 4096):  # two modules, each with a kernel of this name
        triton_softmax[(source.numel() // width,)](source, target, width)
        show("softmax", target.cpu().numpy())
    halves = source.half()
    triton_matmul[(32, 32)](halves, halves, target, 4096)
    show("matmul", target.cpu().numpy())

    array = cupy.asarray(source)
    show("elementwise", cupy.tanh(array * array).get())
    show("reduction", array.max(axis=0).get())


if __name__ == "__main__":
    main()
