"""Trains a transformer that keeps the GPU busy, in turns.

Each line on standard input is a batch size. It takes some steps, and prints their median time in
milliseconds. At the end it prints torch.cuda.max_memory_allocated().
"""

import statistics
import sys
import time

import torch

STEPS = 5


def main() -> None:
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, num_layers=8).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for line in sys.stdin:
        batch = torch.randn(int(line), 512, 1024, device="cuda")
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
    print(torch.cuda.max_memory_allocated(), flush=True)


if __name__ == "__main__":
    main()
