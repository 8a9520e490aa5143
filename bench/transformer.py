"""Trains a transformer so small that launches, not the GPU, set its pace.

Prints the median time of a step, in milliseconds.
"""

import json
import statistics
import sys
import time

import torch
from torch.cuda import nvtx

WARM_UP_STEPS = 10


def main(steps: int) -> None:
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, num_layers=4).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(8, 64, 256)

    times = []
    for _ in range(WARM_UP_STEPS + steps):
        start = time.perf_counter()
        with nvtx.range("step"):
            with nvtx.range("forward"):
                loss = model(batch.cuda()).square().mean()
            with nvtx.range("backward"):
                loss.backward()
            with nvtx.range("optimizer"):
                optimizer.step()
                optimizer.zero_grad()
            loss.item()
        times.append(1000 * (time.perf_counter() - start))
    print("RESULT", json.dumps({"time": statistics.median(times[WARM_UP_STEPS:])}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
