"""Trains a small seeded model, while a second thread uploads and adds in a stream of its own."""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.cuda import nvtx

from phases import run_phases, timed

STEPS_PER_PHASE = 2
UPLOADS_PER_PHASE = 8


class Trainer:
    def __init__(self) -> None:
        torch.manual_seed(1)
        layers = [torch.nn.Linear(64, 128), torch.nn.Tanh(), torch.nn.Linear(128, 16)]
        self.model = torch.nn.Sequential(*layers).cuda()
        self.inputs = torch.randn(32, 64).pin_memory()
        self.targets = torch.randn(32, 16).cuda()
        self.losses: list[float] = []

    def step(self) -> None:
        parameters = list(self.model.parameters())
        with nvtx.range("forward"):
            outputs = self.model(self.inputs.cuda(non_blocking=True))
            loss = (outputs - self.targets).square().mean()
        with nvtx.range("backward"):
            gradients = torch.autograd.grad(loss, parameters)
        # Importing torch.optim's dependencies would take longer than the rest of the program.
        with nvtx.range("update"), torch.no_grad():
            torch._foreach_add_(parameters, list(gradients), alpha=-0.05)
        self.losses.append(loss.item())

    def digest(self) -> str:
        values = [parameter.tolist() for parameter in self.model.parameters()]
        return hashlib.sha256(repr(values).encode()).hexdigest()


class Accumulator:
    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.source = torch.arange(1024).pin_memory()
        self.uploaded = torch.empty(1024, dtype=torch.int64, device="cuda")
        self.total = torch.zeros(1024, dtype=torch.int64, device="cuda")
        self.additions = 0
        self.stream.wait_stream(torch.cuda.current_stream())

    def add(self) -> None:
        with torch.cuda.stream(self.stream), nvtx.range("side stream"):
            for _ in range(UPLOADS_PER_PHASE):
                self.uploaded.copy_(self.source, non_blocking=True)
                self.total.add_(self.uploaded)
                self.additions += 1

    def wrong_totals(self) -> int:
        torch.cuda.current_stream().wait_stream(self.stream)
        return int((self.total.cpu() != self.source * self.additions).sum())


def main() -> int:
    trainer, accumulator = Trainer(), Accumulator()
    # The first step loads libraries and kernels, which takes seconds, so it is not timed.
    trainer.step()
    accumulator.add()
    with ThreadPoolExecutor(1) as side_thread:

        def phase() -> None:
            added = side_thread.submit(accumulator.add)
            for _ in range(STEPS_PER_PHASE):
                with timed("step"):
                    trainer.step()
            with timed("step"):
                added.result()

        run_phases(phase)
    wrong = accumulator.wrong_totals()
    print("wrong totals:", wrong)
    print("losses:", trainer.losses)
    print("parameters:", trainer.digest())
    return 0 if wrong == 0 and trainer.losses[-1] < trainer.losses[0] else 1


if __name__ == "__main__":
    sys.exit(main())
