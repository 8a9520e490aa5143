"""Like server.cu's `watch`, in a process that has loaded the code of a real PyTorch program."""

import io
import select
import time

import torch
from transformer import make_step


def main() -> None:
    step = make_step()
    step()
    values = torch.ones(64, 64, device="cuda")
    for line in io.FileIO(0):  # unbuffered, so that `select` sees the next line
        longest = 0.0
        while line == b"watch\n" and not select.select([0], [], [], 0)[0]:
            start = time.perf_counter()
            (values @ values).sum().item()
            longest = max(longest, time.perf_counter() - start)
        if line == b"time\n":
            (values @ values).sum().item()
        if line != b"end\n":
            print(f"{1000 * longest:f}", flush=True)


if __name__ == "__main__":
    main()
