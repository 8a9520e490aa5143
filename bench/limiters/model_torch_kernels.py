"""Runs PyTorch and Triton kernels from language, vision and speech models, at common sizes, in the
same way as torch_kernels.py.

The Triton kernels need no masks, because their tiles divide their data exactly.
"""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from torch.nn import functional
from torch_kernels import ROWS, WIDTH, Operation, normal, run
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit  # type: ignore[misc]
def triton_tma_gated_projection(
    target: tl.tensor_descriptor,
    hidden: tl.tensor_descriptor,
    gate_weight: tl.tensor_descriptor,
    up_weight: tl.tensor_descriptor,
    depth: tl.constexpr,
    tile: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """Fuses the gate and up projections of a SwiGLU layer, which share their input tile."""
    token, feature = tl.program_id(0) * tile, tl.program_id(1) * tile
    gate = tl.zeros((tile, tile), tl.float32)
    up = tl.zeros((tile, tile), tl.float32)
    for first in range(0, depth, step):
        inputs = hidden.load([token, first])
        gate = tl.dot(inputs, tl.trans(gate_weight.load([feature, first])), gate)
        up = tl.dot(inputs, tl.trans(up_weight.load([feature, first])), up)
    target.store([token, feature], (gate * tl.sigmoid(gate) * up).to(tl.bfloat16))


@triton.jit  # type: ignore[misc]
def triton_tma_weight_gradient(
    target: tl.tensor_descriptor,
    upstream: tl.tensor_descriptor,
    hidden: tl.tensor_descriptor,
    outputs: tl.constexpr,
    tokens_each: tl.constexpr,
    tile: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """Computes upstream.T @ hidden by split-K. Each split writes its own FP32 partial sum."""
    row, column = tl.program_id(1) * tile, tl.program_id(0) * tile
    split = tl.program_id(2)
    sums = tl.zeros((tile, tile), tl.float32)
    for first in range(0, tokens_each, step):
        token = split * tokens_each + first
        gradient = upstream.load([token, row])
        inputs = hidden.load([token, column])
        sums = tl.dot(tl.trans(gradient), inputs, sums)
    target.store([split * outputs + row, column], sums)


@triton.jit  # type: ignore[misc]
def triton_int8_weight_matmul(
    target: tl.tensor,
    hidden: tl.tensor,
    weight: tl.tensor,
    scales: tl.tensor,
    batch: tl.constexpr,
    depth: tl.constexpr,
    width: tl.constexpr,
    tile: tl.constexpr,
    group: tl.constexpr,
) -> None:
    """A decoding step with FP16 activations, and INT8 weights that have a scale for each group."""
    tokens = tl.arange(0, batch)[:, None]
    features = tl.program_id(0) * tile + tl.arange(0, tile)[None, :]
    sums = tl.zeros((batch, tile), tl.float32)
    for index in range(depth // group):
        inner = index * group + tl.arange(0, group)
        inputs = tl.load(hidden + tokens * depth + inner[None, :])
        quantized = tl.load(weight + features * depth + inner[:, None])
        scale = tl.load(scales + index * width + features)
        sums = tl.dot(inputs, quantized.to(tl.float16) * scale, sums)
    tl.store(target + tokens * width + features, sums.to(tl.float16))


@triton.jit  # type: ignore[misc]
def triton_implicit_gemm_convolution(
    target: tl.tensor,
    images: tl.tensor,
    filters: tl.tensor,
    side: tl.constexpr,
    channels: tl.constexpr,
    tile: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """A 3x3 convolution and ReLU. The images are NHWC, and already have their border."""
    pixels = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    outputs = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    image, y, x = pixels // (side * side), pixels // side % side, pixels % side
    corners = (image * (side + 2) + y) * (side + 2) + x
    sums = tl.zeros((tile, tile), tl.float32)
    for first in range(0, 9 * channels, step):
        tap = first // channels
        inner = tl.arange(0, step)
        neighbours = corners + tap // 3 * (side + 2) + tap % 3
        channel = first // step % (channels // step) * step
        patch = tl.load(images + neighbours * channels + channel + inner[None, :])
        weights = tl.load(filters + outputs * 9 * channels + first + inner[:, None])
        sums = tl.dot(patch, weights, sums)
    tl.store(target + pixels * channels + outputs, tl.maximum(sums, 0.0).to(tl.float16))


@triton.jit  # type: ignore[misc]
def triton_kl_divergence(
    target: tl.tensor,
    student: tl.tensor,
    teacher: tl.tensor,
    classes: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """The distillation loss of one token, from two rows of log probabilities."""
    losses = tl.zeros((block,), tl.float32)
    for first in range(0, classes, block):
        cells = tl.program_id(0) * classes + first + tl.arange(0, block)
        predicted = tl.load(student + cells).to(tl.float32)
        wanted = tl.load(teacher + cells).to(tl.float32)
        losses += tl.exp(wanted) * (wanted - predicted)
    tl.store(target + tl.program_id(0), tl.sum(losses, 0))


@triton.jit  # type: ignore[misc]
def triton_top_k_router(
    target: tl.tensor,
    choices: tl.tensor,
    logits: tl.tensor,
    experts: tl.constexpr,
    chosen: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """Picks each token's most probable experts, and writes their probabilities to `target`."""
    tokens = tl.program_id(0) * block + tl.arange(0, block)
    columns = tl.arange(0, experts)[None, :]
    scores = tl.load(logits + tokens[:, None] * experts + columns)
    powers = tl.exp(scores - tl.max(scores, 1)[:, None])
    remaining = powers / tl.sum(powers, 1)[:, None]
    for rank in range(chosen):
        best = tl.max(remaining, 1)
        expert = tl.min(tl.where(remaining == best[:, None], columns, experts), 1)
        tl.store(target + tokens * chosen + rank, best)
        tl.store(choices + tokens * chosen + rank, expert)
        remaining = tl.where(columns == expert[:, None], -1.0, remaining)


@triton.jit  # type: ignore[misc]
def triton_causal_convolution(
    target: tl.tensor,
    hidden: tl.tensor,
    taps: tl.tensor,
    width: tl.constexpr,
    height: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """Mamba's depthwise convolution over four tokens, and SiLU. `hidden` has three extra rows."""
    features = tl.program_id(0) * block + tl.arange(0, block)[None, :]
    cells = (tl.program_id(1) * height + tl.arange(0, height)[:, None]) * width + features
    sums = tl.zeros((height, block), tl.float32)
    for tap in tl.static_range(4):
        values = tl.load(hidden + cells + tap * width).to(tl.float32)
        sums += values * tl.load(taps + tap * width + features)
    tl.store(target + cells, (sums * tl.sigmoid(sums)).to(tl.bfloat16))


def fp16(*shape: int) -> torch.Tensor:
    return normal(*shape, dtype=torch.float16)


def bf16(*shape: int) -> torch.Tensor:
    return normal(*shape, dtype=torch.bfloat16)


def gradient_of(layer: Callable[[torch.Tensor], torch.Tensor], leaf: torch.Tensor) -> Operation:
    """Runs the layer now, so that the operation launches only the kernels of its backward pass."""
    with torch.enable_grad():
        result = layer(leaf.requires_grad_())
    seed = torch.randn_like(result)
    return lambda: torch.autograd.grad(result, leaf, seed, retain_graph=True)[0]


def moving_average(layers: int) -> Operation:
    averages, weights = ([normal(3072, 768) for _ in range(layers)] for _ in range(2))

    def update() -> torch.Tensor:
        torch._foreach_lerp_(averages, weights, 1e-3)
        return averages[0]

    return update


def language_operations() -> dict[str, Operation]:
    tokens = torch.randint(50257, (2, 1024), device="cuda")
    logits, labels = normal(4096, 32000), torch.randint(32000, (4096,), device="cuda")
    cache, beams = bf16(64, 16, 1024, 64), torch.randint(64, (64,), device="cuda")
    activations, noise = bf16(ROWS, WIDTH), normal(256, 128256)
    clicks, predictions = (normal(65536, 128).sigmoid() for _ in range(2))
    return {
        "softmax backward": gradient_of(lambda x: x.softmax(-1), bf16(16, 12, 512, 512)),
        "embedding backward": gradient_of(
            lambda table: functional.embedding(tokens, table), normal(50257, 768)
        ),
        "negative log likelihood": lambda: functional.nll_loss(logits, labels),
        "binary cross entropy": lambda: functional.binary_cross_entropy(
            predictions, clicks, reduction="none"
        ),
        "reorder beams": lambda: cache[beams],
        "range of activations": lambda: torch.aminmax(activations, dim=1).max,
        "sampling noise": lambda: noise.exponential_(),
        "moving average of weights": moving_average(12),
    }


def vision_operations() -> dict[str, Operation]:
    stage = fp16(128, 28, 28, 512).permute(0, 3, 1, 2)
    scale, shift = normal(512), normal(512)
    expanded, filters = normal(64, 144, 56, 56), normal(144, 1, 3, 3)
    latents, pooled = fp16(8, 640, 64, 64), normal(64, 512, 14, 14)
    clips, photos = normal(8, 64, 16, 56, 56), normal(256, 3, 224, 224)
    patches, spectra = normal(1, 64 * 9, 256 * 256), normal(32, 500, 1024)
    return {
        "channels-last batch norm": lambda: functional.batch_norm(
            stage, None, None, scale, shift, True
        ),
        "depthwise weight gradient": gradient_of(
            lambda weight: functional.conv2d(expanded, weight, padding=1, groups=144), filters
        ),
        "bilinear upsample backward": gradient_of(
            lambda x: functional.interpolate(x, scale_factor=4, mode="bilinear"),
            normal(8, 21, 128, 128),
        ),
        "nearest upsample": lambda: functional.interpolate(latents, scale_factor=2),
        "adaptive average pool": lambda: functional.adaptive_avg_pool2d(pooled, 7),
        "3D max pool": lambda: functional.max_pool3d(clips, 2),
        "hard swish": lambda: functional.hardswish(expanded),
        "horizontal flip": lambda: photos.flip(3),
        "fold": lambda: functional.fold(patches, (256, 256), 3, padding=1),
        "log cumulative sum over time": lambda: spectra.logcumsumexp(1),
    }


def launcher(
    kernel: Any, grid: tuple[int, ...], *arguments: Any, **options: int
) -> dict[str, Operation]:
    """The first argument is a tensor that the kernel writes in full, or a descriptor of one."""
    output = arguments[0].base if isinstance(arguments[0], TensorDescriptor) else arguments[0]

    def operation() -> torch.Tensor:
        kernel[grid](*arguments, **options)
        return output

    return {kernel.__name__: operation}


def tensor_core_operations() -> dict[str, Operation]:
    describe = TensorDescriptor.from_tensor

    tokens, width = 2048, 14336
    gated = describe(bf16(tokens, width), [128, 128])
    factors = [describe(bf16(rows, WIDTH), [128, 64]) for rows in (tokens, width, width)]
    tiles = (tokens // 128, width // 128)
    operations = launcher(
        triton_tma_gated_projection, tiles, gated, *factors, WIDTH, 128, 64, num_warps=8
    )

    tokens, inputs, outputs, splits = 32768, 768, 3072, 4
    partial_sums = describe(normal(splits * outputs, inputs), [128, 128])
    factors = [describe(bf16(tokens, columns), [64, 128]) for columns in (outputs, inputs)]
    grid = (inputs // 128, outputs // 128, splits)
    sizes = (outputs, tokens // splits, 128, 64)
    operations |= launcher(triton_tma_weight_gradient, grid, partial_sums, *factors, *sizes)

    batch, depth, width, group = 32, 8192, 28672, 128
    weight = torch.randint(-127, 128, (width, depth), dtype=torch.int8, device="cuda")
    tensors = [fp16(batch, width), fp16(batch, depth), weight, fp16(depth // group, width) / 128]
    operations |= launcher(
        triton_int8_weight_matmul, (width // 64,), *tensors, batch, depth, width, 64, group
    )

    batch, side, channels = 256, 14, 256
    tensors = [fp16(batch, length, length, channels) for length in (side, side + 2)]
    tensors.append(fp16(channels, 3, 3, channels))
    tiles = (batch * side * side // 128, channels // 128)
    return operations | launcher(
        triton_implicit_gemm_convolution, tiles, *tensors, side, channels, 128, 64, num_warps=8
    )


def other_triton_operations() -> dict[str, Operation]:
    tokens, classes = 2048, 32768
    rows = [bf16(tokens, classes) - 11 for _ in range(2)]
    operations = launcher(triton_kl_divergence, (tokens,), normal(tokens), *rows, classes, 2048)

    tokens, experts, chosen = 32768, 128, 8
    choices = torch.empty(tokens, chosen, dtype=torch.int32, device="cuda")
    tensors = [normal(tokens, chosen), choices, normal(tokens, experts)]
    operations |= launcher(triton_top_k_router, (tokens // 16,), *tensors, experts, chosen, 16)

    width = 5120
    tensors = [bf16(ROWS, width), bf16(ROWS + 3, width), normal(4, width)]
    grid = (width // 256, ROWS // 16)
    return operations | launcher(triton_causal_convolution, grid, *tensors, width, 16, 256)


def main() -> None:
    # cuDNN would otherwise run the batch norm and the depthwise convolution.
    torch.backends.cudnn.enabled = False
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    eager = language_operations() | vision_operations()
    run(eager | tensor_core_operations() | other_triton_operations())


if __name__ == "__main__":
    main()
