"""Runs PyTorch's own kernels and some Triton kernels twice each, between cudaProfilerStart and
cudaProfilerStop. Prints a checksum.

A working set is either under 12 MB or over 120 MB, so that it clearly does or does not fit in an
H100's L2. No Triton kernel masks its accesses: each grid covers its data exactly.
"""

import hashlib
import sys
from typing import Any, Callable

import torch
import torch.nn.functional as functional
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor
from torch.nn.attention import SDPBackend, sdpa_kernel

Operation = Callable[[], torch.Tensor]

ROWS = 8192
WIDTH = 4096
COUNT = ROWS * WIDTH
SAMPLED_RUNS = 7


@triton.jit  # type: ignore[misc]
def triton_vector_add(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, block: tl.constexpr
) -> None:
    cells = tl.program_id(0) * block + tl.arange(0, block)
    a = tl.load(left + cells)
    b = tl.load(right + cells)
    tl.store(target + cells, a + b)


@triton.jit  # type: ignore[misc]
def triton_fused_softmax(source: tl.tensor, target: tl.tensor, width: tl.constexpr) -> None:
    cells = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(source + cells).to(tl.float32)
    largest = tl.max(row, 0)
    powers = tl.exp(row - largest)
    total = tl.sum(powers, 0)
    tl.store(target + cells, (powers / total).to(tl.float16))


@triton.jit  # type: ignore[misc]
def triton_layer_norm(
    source: tl.tensor, weight: tl.tensor, bias: tl.tensor, target: tl.tensor, width: tl.constexpr
) -> None:
    columns = tl.arange(0, width)
    cells = tl.program_id(0) * width + columns
    row = tl.load(source + cells)
    centred = row - tl.sum(row, 0) / width
    variance = tl.sum(centred * centred, 0) / width
    scale = tl.load(weight + columns) * tl.rsqrt(variance + 1e-5)
    shift = tl.load(bias + columns)
    tl.store(target + cells, centred * scale + shift)


@triton.jit  # type: ignore[misc]
def triton_transpose(
    source: tl.tensor,
    target: tl.tensor,
    height: tl.constexpr,
    width: tl.constexpr,
    side: tl.constexpr,
) -> None:
    rows = tl.program_id(1) * side + tl.arange(0, side)
    columns = tl.program_id(0) * side + tl.arange(0, side)
    tile = tl.load(source + rows[:, None] * width + columns[None, :])
    tl.store(target + columns[:, None] * height + rows[None, :], tl.trans(tile))


@triton.jit  # type: ignore[misc]
def triton_gather(
    table: tl.tensor, indices: tl.tensor, target: tl.tensor, block: tl.constexpr
) -> None:
    cells = tl.program_id(0) * block + tl.arange(0, block)
    places = tl.load(indices + cells)
    values = tl.load(table + places)
    tl.store(target + cells, values)


@triton.jit  # type: ignore[misc]
def triton_sum_of_squares(
    source: tl.tensor, target: tl.tensor, length: tl.constexpr, block: tl.constexpr
) -> None:
    cells = tl.program_id(0) * length + tl.arange(0, block)
    sums = tl.zeros((block,), tl.float32)
    for first in range(0, length, block):
        values = tl.load(source + cells + first)
        sums += values * values
    tl.store(target + tl.program_id(0), tl.sum(sums, 0))


@triton.jit  # type: ignore[misc]
def triton_heavy_maths(
    source: tl.tensor, target: tl.tensor, rounds: tl.constexpr, block: tl.constexpr
) -> None:
    cells = tl.program_id(0) * block + tl.arange(0, block)
    value = tl.load(source + cells)
    for _round in range(rounds):
        bell = tl.exp(-value * value)
        root = tl.sqrt(1.0 + bell)
        value = root / (1.0 + value * value) + 0.5 * value
    tl.store(target + cells, value)


@triton.jit  # type: ignore[misc]
def triton_random_numbers(target: tl.tensor, seed: tl.tensor, block: tl.constexpr) -> None:
    cells = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.rand(seed, cells)
    tl.store(target + cells, values)


@triton.jit  # type: ignore[misc]
def multiply_tile(
    left: tl.tensor,
    right: tl.tensor,
    target: tl.tensor,
    side: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    step: tl.constexpr,
    precision: tl.constexpr,
) -> None:
    """Computes a tile of the product of two square matrices. Each caller names one variant."""
    rows = tl.program_id(0) * height + tl.arange(0, height)[:, None]
    columns = tl.program_id(1) * width + tl.arange(0, width)[None, :]
    sums = tl.zeros((height, width), tl.float32)
    for first in range(0, side, step):
        inner = first + tl.arange(0, step)
        a = tl.load(left + rows * side + inner[None, :])
        b = tl.load(right + inner[:, None] * side + columns)
        sums = tl.dot(a, b, sums, input_precision=precision)
    tl.store(target + rows * side + columns, sums)


@triton.jit  # type: ignore[misc]
def triton_matmul_fp16_large(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr
) -> None:
    multiply_tile(left, right, target, side, 128, 256, 64, "tf32")


@triton.jit  # type: ignore[misc]
def triton_matmul_bf16_unpipelined(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr
) -> None:
    multiply_tile(left, right, target, side, 128, 128, 32, "tf32")


@triton.jit  # type: ignore[misc]
def triton_matmul_fp16_small(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr
) -> None:
    multiply_tile(left, right, target, side, 32, 32, 32, "tf32")


@triton.jit  # type: ignore[misc]
def triton_matmul_tf32(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr
) -> None:
    multiply_tile(left, right, target, side, 64, 64, 32, "tf32")


@triton.jit  # type: ignore[misc]
def triton_matmul_fp32(
    left: tl.tensor, right: tl.tensor, target: tl.tensor, side: tl.constexpr
) -> None:
    multiply_tile(left, right, target, side, 64, 64, 16, "ieee")


@triton.jit  # type: ignore[misc]
def triton_flash_attention(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    target: tl.tensor,
    length: tl.constexpr,
    features: tl.constexpr,
    block: tl.constexpr,
) -> None:
    head = tl.program_id(1) * length * features
    tile = head + tl.arange(0, block)[:, None] * features + tl.arange(0, features)[None, :]
    own = tile + tl.program_id(0) * block * features
    query = tl.load(queries + own)
    largest = tl.full((block,), -1e30, tl.float32)
    total = tl.zeros((block,), tl.float32)
    sums = tl.zeros((block, features), tl.float32)
    for first in range(0, length, block):
        key = tl.load(keys + tile + first * features)
        scores = tl.dot(query, tl.trans(key)) * 0.18
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        weights = tl.exp2(scores - new_largest[:, None])
        decay = tl.exp2(largest - new_largest)
        total = total * decay + tl.sum(weights, 1)
        value = tl.load(values + tile + first * features)
        sums = tl.dot(weights.to(tl.float16), value, sums * decay[:, None])
        largest = new_largest
    tl.store(target + own, (sums / total[:, None]).to(tl.float16))


def normal(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def attention(backend: SDPBackend, inputs: list[torch.Tensor]) -> torch.Tensor:
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(inputs[0], inputs[1], inputs[2])


def eager_operations(a: torch.Tensor, b: torch.Tensor) -> dict[str, Operation]:
    halves = a.half()
    weight, bias = normal(WIDTH), normal(WIDTH)
    small = normal(512, 1024)
    doubles = normal(512, 1024, dtype=torch.float64)
    images = a.view(32, 64, 128, 128)
    tokens = torch.randint(COUNT // 512, (65536,), device="cuda")
    columns = torch.randint(WIDTH, (ROWS, WIDTH // 4), device="cuda")
    flash_inputs = [normal(16, 16, 1024, 64, dtype=torch.float16) for _ in range(3)]
    efficient_inputs = [normal(1, 8, 1024, 64) for _ in range(3)]
    return {
        "add": lambda: a + b,
        "gelu": lambda: functional.gelu(halves),
        "cast": lambda: a.to(torch.bfloat16),
        "transposed copy": lambda: a.t().contiguous(),
        "broadcast multiply": lambda: a * weight,
        "sum of rows": lambda: a.sum(1),
        "argmax of columns": lambda: a.argmax(0),
        "softmax": lambda: a.view(-1, 1024).softmax(1),
        "log softmax": lambda: halves.view(-1, 32768).log_softmax(1),
        "layer norm": lambda: functional.layer_norm(a, (WIDTH,), weight, bias),
        "embedding": lambda: functional.embedding(tokens, a.view(-1, 512)),
        "gather": lambda: a.gather(1, columns),
        "cumsum": lambda: a.cumsum(1),
        "cat": lambda: torch.cat((a[: ROWS // 2], b[: ROWS // 2]), 1),
        "max pool": lambda: functional.max_pool2d(images, 3, 2, 1),
        "upsample": lambda: functional.interpolate(
            a[: ROWS // 4].view(1, 32, 512, 512), scale_factor=2, mode="bilinear"
        ),
        "kth value": lambda: small.kthvalue(16, 1).values,
        "FP64 sine": lambda: doubles.sin(),
        "flash attention": lambda: attention(SDPBackend.FLASH_ATTENTION, flash_inputs),
        "efficient attention": lambda: attention(SDPBackend.EFFICIENT_ATTENTION, efficient_inputs),
    }


def triton_operations(a: torch.Tensor, b: torch.Tensor) -> dict[str, Operation]:
    operations: dict[str, Operation] = {}

    def add(
        kernel: Any,
        grid: tuple[int, ...],
        inputs: list[torch.Tensor],
        output: tuple[int, torch.dtype],
        *constants: int,
        **options: int,
    ) -> None:
        """`output` gives the size and type of a tensor that the kernel writes in full."""

        def launch() -> torch.Tensor:
            target = torch.empty(output[0], dtype=output[1], device="cuda")
            kernel[grid](*inputs, target, *constants, **options)
            return target

        operations[kernel.__name__] = launch

    floats, halves = (COUNT, torch.float32), (COUNT, torch.float16)
    add(triton_vector_add, (COUNT // 1024,), [a, b], floats, 1024)
    add(triton_fused_softmax, (ROWS,), [a.half()], halves, WIDTH, num_warps=8)
    add(triton_layer_norm, (ROWS,), [a, normal(WIDTH), normal(WIDTH)], floats, WIDTH, num_warps=8)
    add(triton_transpose, (WIDTH // 64, ROWS // 64), [a], floats, ROWS, WIDTH, 64)
    picks = COUNT // 4
    indices = torch.randint(COUNT, (picks,), dtype=torch.int32, device="cuda")
    add(triton_gather, (picks // 512,), [a, indices], (picks, torch.float32), 512)
    add(triton_sum_of_squares, (2048,), [a], (2048, torch.float32), COUNT // 2048, 1024)
    add(triton_heavy_maths, (2048,), [normal(2048 * 512)], (2048 * 512, torch.float32), 128, 512)
    add(triton_random_numbers, (COUNT // 512,), [], floats, 12345, 512)

    for kernel, dtype, side, tile, warps, stages in (
        (triton_matmul_fp16_large, torch.float16, 4096, (128, 256), 8, 3),
        (triton_matmul_bf16_unpipelined, torch.bfloat16, 4096, (128, 128), 4, 1),
        (triton_matmul_fp16_small, torch.float16, 1024, (32, 32), 2, 2),
        (triton_matmul_tf32, torch.float32, 960, (64, 64), 4, 3),
        (triton_matmul_fp32, torch.float32, 960, (64, 64), 4, 2),
    ):
        factors = [normal(side, side, dtype=dtype) for _ in range(2)]
        grid = (side // tile[0], side // tile[1])
        product = (side * side, torch.float32)
        add(kernel, grid, factors, product, side, num_warps=warps, num_stages=stages)

    heads, length, features = 256, 1024, 64
    inputs = [normal(heads, length, features, dtype=torch.float16) for _ in range(3)]
    attended = (heads * length * features, torch.float16)
    add(triton_flash_attention, (length // 64, heads), inputs, attended, length, features, 64)
    return operations


def warm_up(operations: dict[str, Operation]) -> dict[str, Operation]:
    """Runs each operation, and returns those that work."""
    working = {}
    for name, operation in operations.items():
        try:
            sample(operation())
            torch.cuda.synchronize()
            working[name] = operation
        except Exception as error:
            print(f"Leaving out {name}: {error!r}", file=sys.stderr)
    return working


def sample(result: torch.Tensor) -> bytes:
    """Returns evenly spaced runs of the result's memory. Contiguous copies launch no kernel."""
    items = result.as_strided((result.numel(),), (1,))
    starts = range(0, len(items), len(items) // SAMPLED_RUNS + 1)
    runs = [items.narrow(0, start, min(64, len(items) - start)).cpu() for start in starts]
    return bytes(torch.cat(runs).view(torch.uint8).tolist())


def add_launch(
    operations: dict[str, Operation],
    kernel: Any,
    grid: tuple[int, ...],
    inputs: list[Any],
    target: Any,
    *constants: int,
    **options: int,
) -> None:
    """`target` is a tensor that the kernel writes in full, or a descriptor of one."""

    def launch() -> torch.Tensor:
        kernel[grid](*inputs, target, *constants, **options)
        return target.base if isinstance(target, TensorDescriptor) else target

    operations[kernel.__name__] = launch


def run(operations: dict[str, Operation]) -> None:
    """Warms the operations up, then runs them inside the capture range.

    The second launch gives the duration of a kernel that cannot be replayed.
    """
    operations = warm_up(operations)

    # Keeping every result for later would double the memory in use.
    digest = hashlib.sha256()
    torch.cuda.profiler.start()
    for operation in operations.values():
        for _ in range(2):
            digest.update(sample(operation()))
    torch.cuda.synchronize()
    torch.cuda.profiler.stop()
    print("checksum", digest.hexdigest()[:16], "of", len(operations), "operations")


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    a, b = normal(ROWS, WIDTH), normal(ROWS, WIDTH)
    run(eager_operations(a, b) | triton_operations(a, b))


if __name__ == "__main__":
    main()
