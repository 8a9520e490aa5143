"""One step of training a small vision transformer. Prints a digest of the result."""

import hashlib
import os

import torch
from torch import nn


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 256, 3, 2, 1), nn.BatchNorm2d(256), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.positions = nn.Embedding(256, 256)
        self.layer = nn.TransformerEncoderLayer(256, 4, 1024, activation="gelu", batch_first=True)
        self.head = nn.Linear(256, 100)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        tokens = self.stem(images).flatten(2).transpose(1, 2)
        tokens = tokens + self.positions(torch.arange(256, device="cuda"))
        return self.head(self.layer(tokens).mean(1))


def main() -> None:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(0)
    model = Model().cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    images = torch.randn(256, 3, 64, 64, device="cuda")
    labels = torch.randint(100, (256,), device="cuda")

    with torch.autocast("cuda", torch.bfloat16):
        loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()

    digest = hashlib.sha256()
    for parameter in model.parameters():
        digest.update(parameter.detach().cpu().numpy().tobytes())
        digest.update(parameter.grad.cpu().numpy().tobytes())
    print("weights", digest.hexdigest()[:16])


if __name__ == "__main__":
    main()
