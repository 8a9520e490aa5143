"""Trains models for a few steps each, with an NVTX range around each phase of a step.

    training_phases.py MODEL...     Each is transformer, convnet, or a classifier of torchvision's.

The first steps, which load the kernels and are the ones that get counted, have no ranges.
"""

import sys
from contextlib import nullcontext

import torch
import torchvision
from torch import nn
from torch.cuda import nvtx

WARM_UP_STEPS = 2
STEPS = 6


def transformer() -> tuple[nn.Module, torch.Tensor]:
    layer = nn.TransformerEncoderLayer(1024, 16, 4096, activation="gelu", batch_first=True)
    return nn.TransformerEncoder(layer, 4), torch.randn(32, 512, 1024)


def convnet() -> tuple[nn.Module, torch.Tensor]:
    layers: list[nn.Module] = []
    for inputs, outputs in ((3, 64), (64, 128), (128, 256), (256, 512)):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    head = [nn.Flatten(), nn.Linear(512 * 8 * 8, 2048)]
    return nn.Sequential(*layers, *head), torch.randn(128, 3, 128, 128)


def build(name: str) -> tuple[nn.Module, torch.Tensor]:
    own = {"transformer": transformer, "convnet": convnet}
    if name in own:
        return own[name]()
    return torchvision.models.get_model(name), torch.randn(128, 3, 224, 224)


def train(name: str, model: nn.Module, batch: torch.Tensor) -> None:
    model, batch = model.cuda(), batch.cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for step in range(WARM_UP_STEPS + STEPS):
        phase = nvtx.range if step >= WARM_UP_STEPS else nullcontext
        with phase(f"{name} forward"), torch.autocast("cuda", torch.bfloat16):
            loss = model(batch).float().square().mean()
        with phase(f"{name} backward"):
            loss.backward()
        with phase(f"{name} optimizer"):
            optimizer.step()
            optimizer.zero_grad()
    torch.cuda.synchronize()


if __name__ == "__main__":
    torch.manual_seed(0)
    for model_name in sys.argv[1:]:
        train(model_name, *build(model_name))
