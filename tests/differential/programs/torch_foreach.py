"""A foreach operator updates two tensors, while a thread uploads to one that lies between them."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import torch

from phases import timed

ROUNDS = 40
UPLOADS_PER_ROUND = 8
SIZE = ROUNDS * UPLOADS_PER_ROUND


def main() -> int:
    # Rows of one tensor are certain to be adjacent, as the caching allocator's blocks often are.
    rows = torch.zeros(3, SIZE, device="cuda")
    first, between, last = rows.unbind()
    one = torch.ones(1).pin_memory()
    side_stream = torch.cuda.Stream()
    torch._foreach_add_([first, last], 1.0)
    torch.cuda.synchronize()
    round_start = threading.Barrier(2, timeout=20)

    def upload() -> None:
        with torch.cuda.stream(side_stream):
            for index in range(SIZE):
                if index % UPLOADS_PER_ROUND == 0:
                    round_start.wait()
                with timed("copy_"):
                    between.narrow(0, index, 1).copy_(one, non_blocking=True)
                # The pauses vary, so that uploads land in every stage of a counted launch.
                time.sleep(20e-6 * 2 ** (index // UPLOADS_PER_ROUND % 7))

    with ThreadPoolExecutor(1) as side_thread:
        uploaded = side_thread.submit(upload)
        for _ in range(ROUNDS):
            round_start.wait()
            with timed("_foreach_add_"):
                torch._foreach_add_([first, last], 1.0)
            torch.cuda.current_stream().synchronize()
        uploaded.result()
    torch.cuda.synchronize()

    results = rows.cpu()
    lost = int((results[1] != 1).sum())
    wrong = int((results[::2] != ROUNDS + 1).sum())
    print(f"uploads lost: {lost} of {SIZE}; wrong sums: {wrong} of {2 * SIZE}")
    return 0 if lost == wrong == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
