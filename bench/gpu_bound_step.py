"""Trains a transformer that keeps the GPU busy, in turns.

For each line on standard input it takes some steps, and prints their median time in milliseconds.
At the end it prints torch.cuda.max_memory_allocated() and max_memory_reserved().
"""

import statistics
import sys
import time

import torch

STEPS = 8


def main() -> None:
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, num_layers=8).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(32, 512, 1024, device="cuda")
    for _ in sys.stdin:
        times = []
        for _ in range(STEPS):
            start = time.perf_counter()
            with torch.autocast("cuda", torch.bfloat16):
                loss = model(batch).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            loss.item()
            times.append(1000 * (time.perf_counter() - start))
        print(statistics.median(times), flush=True)
    print(torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved(), flush=True)


if __name__ == "__main__":
    main()
