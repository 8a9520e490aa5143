"""Runs more PyTorch and Triton kernels for the model's tuning, in the same way as torch_kernels.py.
Four of them move their tiles by TMA.

Each grid covers its data exactly, so no Triton kernel masks its accesses.
"""

from functools import partial
from typing import Optional

import torch
import torch.nn.functional as functional
import triton
import triton.language as tl
from torch_kernels import COUNT, ROWS, WIDTH, Operation, add_launch, normal, run
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit  # type: ignore[misc]
def triton_add_rms_norm(
    source: tl.tensor,
    residual: tl.tensor,
    weight: tl.tensor,
    target: tl.tensor,
    width: tl.constexpr,
) -> None:
    columns = tl.arange(0, width)
    cells = tl.program_id(0) * width + columns
    row = tl.load(source + cells).to(tl.float32)
    row += tl.load(residual + cells).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row, 0) / width + 1e-6)
    weights = tl.load(weight + columns)
    tl.store(target + cells, (row * scale * weights).to(tl.bfloat16))


@triton.jit  # type: ignore[misc]
def triton_cross_entropy(
    logits: tl.tensor,
    labels: tl.tensor,
    target: tl.tensor,
    classes: tl.constexpr,
    block: tl.constexpr,
) -> None:
    row = logits + tl.program_id(0) * classes
    largest = -1e30
    total = 0.0
    for first in range(0, classes, block):
        values = tl.load(row + first + tl.arange(0, block))
        new_largest = tl.maximum(largest, tl.max(values, 0))
        total = total * tl.exp(largest - new_largest) + tl.sum(tl.exp(values - new_largest), 0)
        largest = new_largest
    chosen = tl.load(row + tl.load(labels + tl.program_id(0)))
    tl.store(target + tl.program_id(0), largest + tl.log(total) - chosen)


@triton.jit  # type: ignore[misc]
def triton_int4_matrix_vector(
    matrix: tl.tensor,
    vector: tl.tensor,
    target: tl.tensor,
    width: tl.constexpr,
    height: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """A row has `width` bytes. Their high halves go with the second half of the vector."""
    rows = tl.program_id(0) * height + tl.arange(0, height)
    sums = tl.zeros((height, step), tl.float32)
    for first in range(0, width, step):
        columns = first + tl.arange(0, step)[None, :]
        packed = tl.load(matrix + rows[:, None] * width + columns)
        sums += ((packed & 15).to(tl.float32) - 8) * tl.load(vector + columns)
        sums += ((packed >> 4).to(tl.float32) - 8) * tl.load(vector + width + columns)
    tl.store(target + rows, tl.sum(sums, 1))


@triton.jit  # type: ignore[misc]
def triton_running_sum(source: tl.tensor, target: tl.tensor, width: tl.constexpr) -> None:
    cells = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(source + cells)
    sums = tl.cumsum(row, 0)
    tl.store(target + cells, sums)


@triton.jit  # type: ignore[misc]
def multiply_by_transpose(
    left: tl.tensor,
    right: tl.tensor,
    target: tl.tensor,
    side: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    step: tl.constexpr,
    accumulator: tl.constexpr,
) -> None:
    """Computes a tile of left @ right.T, the only layout that wgmma takes for 8-bit types."""
    rows = tl.program_id(0) * height + tl.arange(0, height)[:, None]
    columns = tl.program_id(1) * width + tl.arange(0, width)[None, :]
    sums = tl.zeros((height, width), accumulator)
    for first in range(0, side, step):
        inner = first + tl.arange(0, step)
        a = tl.load(left + rows * side + inner[None, :])
        b = tl.load(right + columns * side + inner[:, None])
        sums = tl.dot(a, b, sums, out_dtype=accumulator)
    tl.store(target + rows * side + columns, sums.to(target.dtype.element_ty))


@triton.jit  # type: ignore[misc]
def triton_matmul_bf16(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr
) -> None:
    multiply_by_transpose(left, right, target, side, 64, 256, 32, tl.float32)


@triton.jit  # type: ignore[misc]
def triton_matmul_fp8(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr
) -> None:
    multiply_by_transpose(left, right, target, side, 256, 128, 128, tl.float32)


@triton.jit  # type: ignore[misc]
def triton_matmul_int8(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr
) -> None:
    multiply_by_transpose(left, right, target, side, 128, 64, 64, tl.int32)


@triton.jit  # type: ignore[misc]
def triton_causal_attention(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    target: tl.tensor,
    length: tl.constexpr,
    features: tl.constexpr,
    height: tl.constexpr,
    step: tl.constexpr,
) -> None:
    head = tl.program_id(1) * length * features + tl.arange(0, features)[None, :]
    rows = tl.program_id(0) * height + tl.arange(0, height)[:, None]
    query = tl.load(queries + head + rows * features)
    largest = tl.full((height,), -1e30, tl.float32)
    total = tl.zeros((height,), tl.float32)
    sums = tl.zeros((height, features), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * height, step):
        columns = first + tl.arange(0, step)
        key = tl.load(keys + head + columns[:, None] * features)
        scores = tl.dot(query, tl.trans(key)) * 0.1275
        scores = tl.where(rows >= columns[None, :], scores, -1e30)
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        weights = tl.exp2(scores - new_largest[:, None])
        decay = tl.exp2(largest - new_largest)
        total = total * decay + tl.sum(weights, 1)
        value = tl.load(values + head + columns[:, None] * features)
        sums = tl.dot(weights.to(tl.bfloat16), value, sums * decay[:, None])
        largest = new_largest
    tl.store(target + head + rows * features, (sums / total[:, None]).to(tl.bfloat16))


@triton.jit  # type: ignore[misc]
def triton_tma_matmul(
    left: tl.tensor_descriptor,
    right: tl.tensor_descriptor,
    target: tl.tensor_descriptor,
    side: tl.constexpr,
    tile: tl.constexpr,
    step: tl.constexpr,
) -> None:
    row = tl.program_id(0) * tile
    column = tl.program_id(1) * tile
    sums = tl.zeros((tile, tile), tl.float32)
    for first in range(0, side, step):
        a = left.load([row, first])
        b = right.load([column, first])
        sums = tl.dot(a, tl.trans(b), sums)
    target.store([row, column], sums.to(tl.float16))


@triton.jit  # type: ignore[misc]
def triton_tma_swiglu(
    gates: tl.tensor_descriptor,
    values: tl.tensor_descriptor,
    target: tl.tensor_descriptor,
    height: tl.constexpr,
    width: tl.constexpr,
) -> None:
    row = tl.program_id(1) * height
    column = tl.program_id(0) * width
    gate = gates.load([row, column])
    value = values.load([row, column])
    target.store([row, column], gate * tl.sigmoid(gate) * value)


@triton.jit  # type: ignore[misc]
def triton_tma_batched_matmul(
    left: tl.tensor_descriptor,
    right: tl.tensor_descriptor,
    target: tl.tensor_descriptor,
    side: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    row = tl.program_id(0) * tile
    column = tl.program_id(1) * tile
    batch = tl.program_id(2)
    sums = tl.zeros((tile, tile), tl.float32)
    for first in range(0, side, tile):
        a = left.load([batch, row, first]).reshape(tile, tile)
        b = right.load([batch, first, column]).reshape(tile, tile)
        sums = tl.dot(a, b, sums)
    target.store([batch, row, column], sums.to(tl.bfloat16).reshape(1, tile, tile))


@triton.jit  # type: ignore[misc]
def triton_tma_row_norms(
    source: tl.tensor,
    target: tl.tensor,
    rows: tl.constexpr,
    width: tl.constexpr,
    height: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """Makes its descriptor on the device."""
    tiles = tl.make_tensor_descriptor(source, [rows, width], [width, 1], [height, step])
    row = tl.program_id(0) * height
    sums = tl.zeros((height, step), tl.float32)
    for first in range(0, width, step):
        values = tiles.load([row, first])
        sums += values * values
    tl.store(target + row + tl.arange(0, height), tl.sqrt(tl.sum(sums, 1)))


def eager_operations(a: torch.Tensor, b: torch.Tensor) -> dict[str, Operation]:
    bfloats = a.bfloat16()
    positive = a > 0
    small = normal(512, 1024)
    doubles = normal(512, 1024, dtype=torch.float64).abs()
    images = a.view(32, 64, 128, 128)
    filters, means, variances = normal(64, 1, 3, 3), normal(64), normal(64).abs()
    places = normal(32, 128, 128, 2).tanh()
    rows = torch.randint(ROWS, (ROWS,), device="cuda")
    boundaries = normal(65536).sort().values
    points = normal(512, 256)
    return {
        "silu": lambda: functional.silu(bfloats),
        "where": lambda: torch.where(positive, a, b),
        "dropout": lambda: functional.dropout(a, 0.1),
        "variance of rows": lambda: a.var(1),
        "top k": lambda: small.topk(32, sorted=False).values,
        "sort": lambda: small.sort(1).values,
        "index add": lambda: a.index_add(0, rows, b),
        "average pool": lambda: functional.avg_pool2d(images, 2),
        "grid sample": lambda: functional.grid_sample(images, places, align_corners=False),
        "reflection pad": lambda: functional.pad(images, (2, 2, 2, 2), mode="reflect"),
        "depthwise convolution": lambda: functional.conv2d(images, filters, padding=1, groups=64),
        "batch norm": lambda: functional.batch_norm(images, means, variances),
        "roll": lambda: a.roll(100, 1),
        "upper triangle": lambda: a.triu(),
        "search sorted": lambda: torch.searchsorted(boundaries, small),
        "Manhattan distances": lambda: torch.cdist(points, points, 1),
        "histogram": lambda: a.histc(256, -4, 4),
        "FP64 log gamma": lambda: doubles.lgamma(),
    }


def triton_operations(a: torch.Tensor, b: torch.Tensor) -> dict[str, Operation]:
    operations: dict[str, Operation] = {}
    add = partial(add_launch, operations)

    def integers(*shape: int, below: int, dtype: torch.dtype) -> torch.Tensor:
        return torch.randint(below, shape, dtype=dtype, device="cuda")

    def tiled(tensor: torch.Tensor, *tile: int) -> TensorDescriptor:
        return TensorDescriptor.from_tensor(tensor, list(tile))

    inputs = [a.bfloat16(), b.bfloat16(), normal(WIDTH)]
    add(triton_add_rms_norm, (ROWS,), inputs, torch.empty_like(inputs[0]), WIDTH)
    tokens, classes = 1024, COUNT // 1024
    labels = integers(tokens, below=classes, dtype=torch.int32)
    add(triton_cross_entropy, (tokens,), [a, labels], normal(tokens), classes, 4096, num_warps=16)
    height = 4 * ROWS
    inputs = [integers(height, WIDTH, below=256, dtype=torch.uint8), normal(2 * WIDTH)]
    add(triton_int4_matrix_vector, (height // 8,), inputs, normal(height), WIDTH, 8, 512)
    add(triton_running_sum, (COUNT // 2048,), [a], torch.empty_like(a), 2048)

    for kernel, dtype, product_type, side, tile, warps, stages in (
        (triton_matmul_bf16, torch.bfloat16, torch.bfloat16, 5120, (64, 256), 4, 4),
        (triton_matmul_fp8, torch.float8_e4m3fn, torch.float16, 6144, (256, 128), 8, 3),
        (triton_matmul_int8, torch.int8, torch.int32, 1280, (128, 64), 4, 4),
    ):
        inputs = [(4 * normal(side, side)).to(dtype) for _ in range(2)]
        product = torch.empty(side, side, dtype=product_type, device="cuda")
        grid = (side // tile[0], side // tile[1])
        add(kernel, grid, inputs, product, side, num_warps=warps, num_stages=stages)

    heads, length, features = 64, 2048, 128
    *inputs, attended = (normal(heads, length, features, dtype=torch.bfloat16) for _ in range(4))
    constants = (length, features, 128, 64)
    add(triton_causal_attention, (length // 128, heads), inputs, attended, *constants, num_warps=8)

    side = 5120
    factors = [tiled(normal(side, side, dtype=torch.float16), 128, 64) for _ in range(2)]
    product = tiled(normal(side, side, dtype=torch.float16), 128, 128)
    add(triton_tma_matmul, (side // 128, side // 128), factors, product, side, 128, 64)
    *operands, gated = (tiled(tensor, 32, 128) for tensor in (a, b, torch.empty_like(a)))
    add(triton_tma_swiglu, (WIDTH // 128, ROWS // 32), operands, gated, 32, 128)
    batches, side = 384, 256
    *factors, product = (
        tiled(normal(batches, side, side, dtype=torch.bfloat16), 1, 64, 64) for _ in range(3)
    )
    add(triton_tma_batched_matmul, (side // 64, side // 64, batches), factors, product, side, 64)
    add(triton_tma_row_norms, (ROWS // 16,), [a], normal(ROWS), ROWS, WIDTH, 16, 256)
    return operations


def allocate_scratch(size: int, _alignment: int, _stream: Optional[int]) -> torch.Tensor:
    """Gives Triton the memory in which a kernel builds its descriptors."""
    return torch.empty(size, dtype=torch.int8, device="cuda")


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    # Without cuDNN, the convolution and the batch norm use PyTorch's own kernels.
    torch.backends.cudnn.enabled = False
    triton.set_allocator(allocate_scratch)
    a, b = normal(ROWS, WIDTH), normal(ROWS, WIDTH)
    run(eager_operations(a, b) | triton_operations(a, b))


if __name__ == "__main__":
    main()
