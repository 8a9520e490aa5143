"""Runs steps of training and inference for the model's tuning, in the same way as torch_kernels.py.
Their sizes are those of common models.

Each grid covers its data exactly, so no Triton kernel masks its accesses.
"""

from functools import partial
from typing import Callable

import torch
import torch.nn.functional as functional
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_kernels import COUNT, ROWS, WIDTH, Operation, add_launch, normal, run
from triton.tools.tensor_descriptor import TensorDescriptor

H100_SMS = 132


@triton.jit  # type: ignore[misc]
def triton_rotary_embedding(
    source: tl.tensor,
    cosines: tl.tensor,
    sines: tl.tensor,
    target: tl.tensor,
    heads: tl.constexpr,
    half: tl.constexpr,
) -> None:
    """Rotates every head of one token. A head has 2 * `half` features."""
    token = tl.program_id(0)
    features = tl.arange(0, half)[None, :]
    cells = (token * heads + tl.arange(0, heads)[:, None]) * 2 * half + features
    cosine = tl.load(cosines + token * half + features)
    sine = tl.load(sines + token * half + features)
    low = tl.load(source + cells).to(tl.float32)
    high = tl.load(source + cells + half).to(tl.float32)
    tl.store(target + cells, (low * cosine - high * sine).to(tl.bfloat16))
    tl.store(target + cells + half, (high * cosine + low * sine).to(tl.bfloat16))


@triton.jit  # type: ignore[misc]
def triton_quantize_fp8(
    source: tl.tensor, scales: tl.tensor, target: tl.tensor, group: tl.constexpr
) -> None:
    """Scales a group of values so that the largest becomes 448, the most that E4M3 holds."""
    cells = tl.program_id(0) * group + tl.arange(0, group)
    values = tl.load(source + cells).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(values), 0), 1e-10) / 448.0
    tl.store(scales + tl.program_id(0), scale)
    tl.store(target + cells, (values / scale).to(target.dtype.element_ty))


@triton.jit  # type: ignore[misc]
def triton_rms_norm_backward(
    source: tl.tensor,
    upstream: tl.tensor,
    weight: tl.tensor,
    weight_gradients: tl.tensor,
    target: tl.tensor,
    width: tl.constexpr,
    height: tl.constexpr,
) -> None:
    """Each program takes `height` rows, and writes its own part of the weight's gradient."""
    columns = tl.arange(0, width)
    weights = tl.load(weight + columns)
    sums = tl.zeros((width,), tl.float32)
    for row in range(height):
        cells = (tl.program_id(0) * height + row) * width + columns
        values = tl.load(source + cells).to(tl.float32)
        gradient = tl.load(upstream + cells).to(tl.float32)
        scale = tl.rsqrt(tl.sum(values * values, 0) / width + 1e-6)
        normed = values * scale
        sums += gradient * normed
        gradient *= weights
        mean = tl.sum(gradient * normed, 0) / width
        tl.store(target + cells, ((gradient - normed * mean) * scale).to(tl.bfloat16))
    tl.store(weight_gradients + tl.program_id(0) * width + columns, sums)


@triton.jit  # type: ignore[misc]
def triton_gated_recurrence(
    source: tl.tensor,
    gates: tl.tensor,
    target: tl.tensor,
    length: tl.constexpr,
    width: tl.constexpr,
    block: tl.constexpr,
) -> None:
    start = tl.program_id(1) * length * width + tl.program_id(0) * block + tl.arange(0, block)
    state = tl.zeros((block,), tl.float32)
    for token in range(length):
        cells = start + token * width
        gate = tl.sigmoid(tl.load(gates + cells).to(tl.float32))
        value = tl.load(source + cells).to(tl.float32)
        state = gate * state + (1 - gate) * value
        tl.store(target + cells, state.to(tl.bfloat16))


@triton.jit  # type: ignore[misc]
def triton_paged_attention(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    page_table: tl.tensor,
    target: tl.tensor,
    pages: tl.constexpr,
    page_size: tl.constexpr,
    group: tl.constexpr,
    features: tl.constexpr,
) -> None:
    """Decodes one token for the `group` query heads that share a head of keys and values."""
    columns = tl.arange(0, features)[None, :]
    own = (tl.program_id(0) * group + tl.arange(0, group)[:, None]) * features + columns
    query = tl.load(queries + own)
    largest = tl.full((group,), -1e30, tl.float32)
    total = tl.zeros((group,), tl.float32)
    sums = tl.zeros((group, features), tl.float32)
    for entry in range(pages):
        page = tl.load(page_table + tl.program_id(0) * pages + entry)
        cells = (page * page_size + tl.arange(0, page_size)[:, None]) * features + columns
        key = tl.load(keys + cells)
        scores = tl.dot(query, tl.trans(key)) * 0.1275
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        weights = tl.exp2(scores - new_largest[:, None])
        decay = tl.exp2(largest - new_largest)
        total = total * decay + tl.sum(weights, 1)
        value = tl.load(values + cells)
        sums = tl.dot(weights.to(tl.bfloat16), value, sums * decay[:, None])
        largest = new_largest
    tl.store(target + own, (sums / total[:, None]).to(tl.bfloat16))


@triton.jit  # type: ignore[misc]
def triton_expert_matmul(
    source: tl.tensor,
    experts: tl.tensor,
    routes: tl.tensor,
    target: tl.tensor,
    tokens_each: tl.constexpr,
    depth: tl.constexpr,
    width: tl.constexpr,
    height: tl.constexpr,
    tile: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """A mixture-of-experts layer. `routes` lists the tokens of each expert in turn."""
    rows = tl.program_id(1) * height + tl.arange(0, height)[:, None]
    columns = tl.program_id(0) * tile + tl.arange(0, tile)[None, :]
    tokens = tl.load(routes + rows)
    expert = experts + tl.program_id(1) * height // tokens_each * width * depth
    sums = tl.zeros((height, tile), tl.float32)
    for first in range(0, depth, step):
        inner = first + tl.arange(0, step)
        a = tl.load(source + tokens * depth + inner[None, :])
        b = tl.load(expert + columns * depth + inner[:, None])
        sums = tl.dot(a, b, sums)
    tl.store(target + rows * width + columns, sums.to(tl.bfloat16))


@triton.jit  # type: ignore[misc]
def triton_tma_persistent_linear(
    source: tl.tensor_descriptor,
    weight: tl.tensor_descriptor,
    bias: tl.tensor,
    target: tl.tensor_descriptor,
    tiles_down: tl.constexpr,
    tiles_across: tl.constexpr,
    depth: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    step: tl.constexpr,
    programs: tl.constexpr,
) -> None:
    """A linear layer and SiLU. Tiles are taken in bands of eight rows, for reuse in L2."""
    for tile in range(tl.program_id(0), tiles_down * tiles_across, programs):
        row = (tile // (8 * tiles_across) * 8 + tile % 8) * height
        column = tile // 8 % tiles_across * width
        sums = tl.zeros((height, width), tl.float32)
        for first in range(0, depth, step):
            a = source.load([row, first])
            b = weight.load([column, first])
            sums = tl.dot(a, tl.trans(b), sums)
        sums += tl.load(bias + column + tl.arange(0, width))[None, :]
        target.store([row, column], (sums * tl.sigmoid(sums)).to(tl.bfloat16))


@triton.jit  # type: ignore[misc]
def triton_tma_attention(
    queries: tl.tensor_descriptor,
    keys: tl.tensor_descriptor,
    values: tl.tensor_descriptor,
    target: tl.tensor_descriptor,
    length: tl.constexpr,
    features: tl.constexpr,
    height: tl.constexpr,
    step: tl.constexpr,
) -> None:
    head = tl.program_id(1) * length
    row = head + tl.program_id(0) * height
    query = queries.load([row, 0])
    largest = tl.full((height,), -1e30, tl.float32)
    total = tl.zeros((height,), tl.float32)
    sums = tl.zeros((height, features), tl.float32)
    for first in range(0, length, step):
        key = keys.load([head + first, 0])
        scores = tl.dot(query, tl.trans(key)) * 0.1275
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        weights = tl.exp2(scores - new_largest[:, None])
        decay = tl.exp2(largest - new_largest)
        total = total * decay + tl.sum(weights, 1)
        value = values.load([head + first, 0])
        sums = tl.dot(weights.to(tl.float16), value, sums * decay[:, None])
        largest = new_largest
    target.store([row, 0], (sums / total[:, None]).to(tl.float16))


def bfloats(*shape: int) -> torch.Tensor:
    return normal(*shape, dtype=torch.bfloat16)


def integers(*shape: int, below: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    return torch.randint(below, shape, dtype=dtype, device="cuda")


def backward(forward: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> Operation:
    """Runs `forward` now, and returns an operation that launches only its backward kernels."""
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]
    with torch.enable_grad():
        output = forward(*leaves)
    upstream = torch.randn_like(output)
    return lambda: torch.autograd.grad(output, leaves, upstream, retain_graph=True)[0]


def causal_attention(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True)


def adamw(count: int) -> Operation:
    weights, gradients, means, squares = (normal(count).abs() for _ in range(4))
    steps = normal().abs() + 1

    def step() -> torch.Tensor:
        # torch.optim would import the compiler, which takes seconds.
        torch._fused_adamw_(
            [weights],
            [gradients],
            [means],
            [squares],
            [],
            [steps],
            lr=1e-3,
            beta1=0.9,
            beta2=0.95,
            weight_decay=0.1,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        return weights

    return step


def training_operations(a: torch.Tensor) -> dict[str, Operation]:
    hidden = a.bfloat16()
    return {
        "layer norm backward": backward(
            lambda x, weight, bias: functional.layer_norm(x, (1024,), weight, bias),
            normal(16384, 1024),
            normal(1024),
            normal(1024),
        ),
        "log softmax backward": backward(lambda x: x.log_softmax(1), normal(2048, 32000)),
        "gelu backward": backward(lambda x: functional.gelu(x, approximate="tanh"), hidden),
        "batch norm backward": backward(
            lambda x, weight, bias: functional.batch_norm(x, None, None, weight, bias, True),
            normal(64, 256, 56, 56),
            normal(256),
            normal(256),
        ),
        "max pool backward": backward(
            lambda x: functional.max_pool2d(x, 3, 2, 1), normal(32, 64, 112, 112)
        ),
        "flash attention backward": backward(
            causal_attention, *(bfloats(2, 32, 2048, 128) for _ in range(3))
        ),
        "bias gradient": lambda: hidden.sum(0),
        "gradient norm": lambda: torch.linalg.vector_norm(a),
        "AdamW": adamw(WIDTH * WIDTH),
    }


def inference_operations() -> dict[str, Operation]:
    latents = normal(8, 320, 64, 64, dtype=torch.float16)
    weight, bias = (normal(320, dtype=torch.float16) for _ in range(2))
    table, bags = normal(1 << 20, 128), integers(8192 * 32, below=1 << 20)
    offsets = torch.arange(0, len(bags), 32, device="cuda")
    scores, mask = bfloats(4, 12, 1024, 1024), normal(4, 1, 1, 1024) > 1
    nodes, messages = normal(100_000, 64), normal(1 << 20, 64)
    receivers = integers(len(messages), 1, below=len(nodes)).expand_as(messages)
    feature_map, photos = normal(1, 256, 128, 128), normal(32, 3, 480, 640)
    cache, new_keys = bfloats(8, 8, 4096, 128), bfloats(8, 8, 512, 128)
    positions = torch.arange(1024, 1536, device="cuda")
    gates = bfloats(ROWS, 2048)
    return {
        "group norm": lambda: functional.group_norm(latents, 32, weight, bias),
        "embedding bag": lambda: functional.embedding_bag(bags, table, offsets, mode="sum"),
        "masked fill": lambda: scores.masked_fill_(mask, -1e4),
        "scatter add": lambda: nodes.scatter_add(0, receivers, messages),
        "unfold": lambda: functional.unfold(feature_map, 3, padding=1),
        "bicubic resize": lambda: functional.interpolate(photos, (224, 224), mode="bicubic"),
        "write to the key cache": lambda: cache.index_copy_(2, positions, new_keys),
        "gated linear unit": lambda: functional.glu(gates),
        "noise": lambda: normal(16, 3, 512, 512),
    }


def triton_operations(a: torch.Tensor) -> dict[str, Operation]:
    operations: dict[str, Operation] = {}
    add = partial(add_launch, operations)

    def tiled(tensor: torch.Tensor, *tile: int) -> TensorDescriptor:
        return TensorDescriptor.from_tensor(tensor, list(tile))

    hidden, other, result = a.bfloat16(), bfloats(ROWS, WIDTH), bfloats(ROWS, WIDTH)
    angles = normal(ROWS, 64)
    inputs = [hidden, angles.cos(), angles.sin()]
    add(triton_rotary_embedding, (ROWS,), inputs, result, WIDTH // 128, 64)
    groups = COUNT // 128
    quantized = torch.empty(COUNT, dtype=torch.float8_e4m3fn, device="cuda")
    add(triton_quantize_fp8, (groups,), [hidden, normal(groups)], quantized, 128, num_warps=1)
    inputs = [hidden, other, normal(WIDTH), normal(ROWS // 32, WIDTH)]
    add(triton_rms_norm_backward, (ROWS // 32,), inputs, result, WIDTH, 32, num_warps=8)
    length = 1024
    grid = (WIDTH // 128, ROWS // length)
    add(triton_gated_recurrence, grid, [hidden, other], result, length, WIDTH, 128)

    heads, pages, page_size, group, features = 64 * 4, 32, 64, 16, 128
    page_table = normal(heads * pages).argsort().int()
    query, attended = (bfloats(heads, group, features) for _ in range(2))
    inputs = [query, *(bfloats(heads * pages, page_size, features) for _ in range(2)), page_table]
    add(triton_paged_attention, (heads,), inputs, attended, pages, page_size, group, features)

    experts, tokens, tokens_each, depth, width = 64, 4096, 384, 2048, 1408
    rows = experts * tokens_each
    routes = integers(rows, below=tokens, dtype=torch.int32)
    inputs = [bfloats(tokens, depth), bfloats(experts, width, depth), routes]
    sizes = (tokens_each, depth, width, 64, 128, 64)
    add(triton_expert_matmul, (width // 128, rows // 64), inputs, bfloats(rows, width), *sizes)

    width = 11008
    inputs = [tiled(bfloats(tokens, WIDTH), 128, 64), tiled(bfloats(width, WIDTH), 256, 64)]
    inputs.append(normal(width))
    product = tiled(bfloats(tokens, width), 128, 256)
    tiling = (tokens // 128, width // 256, WIDTH, 128, 256, 64, H100_SMS)
    add(triton_tma_persistent_linear, (H100_SMS,), inputs, product, *tiling, num_warps=8)

    heads, length = 24, 4096
    *inputs, output = (
        tiled(normal(heads * length, features, dtype=torch.float16), height, features)
        for height in (128, 64, 64, 128)
    )
    constants = (length, features, 128, 64)
    add(triton_tma_attention, (length // 128, heads), inputs, output, *constants, num_warps=8)
    return operations


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    # Without cuDNN, the batch norm uses PyTorch's own kernels.
    torch.backends.cudnn.enabled = False
    a = normal(ROWS, WIDTH)
    run(training_operations(a) | inference_operations() | triton_operations(a))


if __name__ == "__main__":
    main()
