"""Runs kernels that the model was not tuned on, in the same way as torch_kernels.py.

Most are the Triton kernels that torch.compile writes for a few layers, with their matrix products.
"""

from collections.abc import Callable

import torch
from torch.nn import functional
from torch.nn.attention.flex_attention import flex_attention
from torch_kernels import Operation, normal, run

TRITON_PRODUCTS = {"max_autotune_gemm": True, "max_autotune_gemm_backends": "TRITON"}


def bf16(*shape: int) -> torch.Tensor:
    return normal(*shape, dtype=torch.bfloat16)


def compiled(layer: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> Operation:
    function = torch.compile(layer, dynamic=False, options=TRITON_PRODUCTS)
    return lambda: function(*inputs)


def feed_forward(tokens: torch.Tensor, up: torch.Tensor, down: torch.Tensor) -> torch.Tensor:
    hidden = functional.gelu(functional.layer_norm(tokens, tokens.shape[-1:]) @ up)
    return tokens + hidden @ down


def similarities(queries: torch.Tensor, keys: torch.Tensor) -> torch.Tensor:
    scores = functional.normalize(queries, dim=-1) @ keys.transpose(1, 2)
    return scores.float().log_softmax(-1)


def capped_attention(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    return flex_attention(query, key, value, lambda score, *_: 30 * torch.tanh(score / 30))


def image_block(images: torch.Tensor) -> torch.Tensor:
    normalized = functional.mish(functional.group_norm(images, 8))
    padded = functional.pad(normalized, (1, 1, 1, 1), mode="reflect")
    return functional.pixel_shuffle(functional.avg_pool2d(padded, 3, 1), 2)


def eager_operations() -> dict[str, Operation]:
    images, rows = normal(32, 64, 128, 128), normal(16384, 2048)
    flow, edges = normal(32, 128, 128, 2).tanh(), torch.linspace(-4, 4, 1000, device="cuda")
    return {
        "grid sample": lambda: functional.grid_sample(images, flow, align_corners=False),
        "gated linear unit": lambda: functional.glu(rows),
        "bucketize": lambda: torch.bucketize(rows, edges),
        "roll": lambda: rows.roll(7, 1),
        "running maximum": lambda: rows.cummax(1).values,
        "distances": lambda: torch.cdist(rows[:512], rows[512:1024], p=1),
    }


def main() -> None:
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    weights = bf16(1024, 4096) / 32, bf16(4096, 1024) / 64
    layers = {
        "feed forward": compiled(feed_forward, bf16(16384, 1024), *weights),
        "similarities": compiled(similarities, bf16(32, 1024, 256), bf16(32, 2048, 256)),
        "attention": compiled(capped_attention, *(bf16(8, 16, 2048, 64) for _ in range(3))),
        "image block": compiled(image_block, normal(32, 64, 128, 128)),
    }
    run(layers | eager_operations())


if __name__ == "__main__":
    main()
