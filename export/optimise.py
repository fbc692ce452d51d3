"""The one training loop that every network shares."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from edge_shape.files import replacing
from export.layers import DEVICE, FAST_FLOAT
from export.pool import Pool

log = logging.getLogger(__name__)
_CHECKPOINT, _CHECKPOINT_SECONDS = "checkpoint.pt", 60
_EAGER_STEPS = 3


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan et al., 2024), for kernels of any rank.

    PyTorch's own takes matrices only. Steps are scaled to AdamW's, so both share one rate.
    """

    def __init__(self, weights: Iterable[Tensor], rate: Tensor, decay: float) -> None:
        super().__init__(weights, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if not self.state[weight]:
                    self.state[weight]["velocity"] = torch.zeros_like(weight)
                velocity = self.state[weight]["velocity"]
                velocity.lerp_(weight.grad, 0.07)
                update = _orthogonalise(weight.grad.lerp(velocity, 0.93).flatten(1))
                weight.mul_(1 - group["lr"] * group["decay"])
                size = 0.2 * max(update.shape) ** 0.5
                weight.addcmul_(update.reshape(weight.shape), group["lr"], value=-size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that push every singular value towards one."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    result: Tensor = (matrix / (matrix.norm() + 1e-9)).to(FAST_FLOAT)
    for _ in range(5):
        gram = result @ result.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        result = torch.addmm(result, polynomial, result, beta=3.4445)
    return result


def optimise(
    network: nn.Module,
    batch_loss: Callable[[], Tensor],
    pools: Iterable[Pool],
    folder: Path,
    *,
    steps: int,
    rate: float,
    head_rate: float,
    decay: float = 0.03,
    orthogonal: bool = True,
    report: Callable[[], str] = str,
) -> None:
    """Train for `steps` batches, going on from the folder's checkpoint if there is one.

    Layers that give answers must have `head` in their names. They and the biases are left
    to AdamW, at `head_rate`.
    """
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels: list[Tensor] = []
    others: list[Tensor] = []
    for name, weight in network.named_parameters():
        (kernels if weight.ndim > 1 and "head" not in name else others).append(weight)
    # Rates are tensors, so that a CUDA graph sees them change.
    rates, on_gpu = torch.zeros(2, device=DEVICE), DEVICE.type == "cuda"
    adam = partial(torch.optim.AdamW, fused=True, capturable=on_gpu)
    optimisers = [
        Muon(kernels, rates[0], decay)
        if orthogonal
        else adam(kernels, rates[0], weight_decay=decay),
        adam(others, rates[1], betas=(0.9, 0.99), weight_decay=0),
    ]
    done, checkpoint = 0, folder / _CHECKPOINT
    if checkpoint.exists():
        saved = restore(network, folder)
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done = saved["done"]
    total = torch.zeros((), device=DEVICE)

    def learn() -> None:
        network.zero_grad()
        loss = batch_loss()
        loss.backward()  # type: ignore[no-untyped-call]
        for optimiser in optimisers:
            optimiser.step()
        total.add_(loss.detach())

    calls = _replayed(learn) if on_gpu else repeat(learn)
    saved_at = time.monotonic()
    network.train()
    for step, call in zip(range(done + 1, steps + 1), calls, strict=False):
        for pool in pools:
            pool.refresh()
        for optimiser, peak in zip(optimisers, (rate, head_rate), strict=True):
            share = min(step / 100, 1, 1.25 * (1 - step / steps))
            optimiser.param_groups[0]["lr"].fill_(peak * share)
        call()
        if step == steps or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            states = [optimiser.state_dict() for optimiser in optimisers]
            state = {"network": network.state_dict(), "optimisers": states, "done": step}
            with replacing(checkpoint) as draft, draft.open("wb") as file:
                torch.save(state, file)
            network.eval()
            mean_loss = total.item() / (step - done)
            log.info("%s %d/%d loss %.4f %s", folder.name, step, steps, mean_loss, report())
            network.train()
            saved_at, done = time.monotonic(), step
            total.zero_()
    network.eval()


def _replayed(learn: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """The step as a CUDA graph: its many tiny kernels take longer to launch than to run."""
    torch.backends.cudnn.benchmark = True
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    torch.cuda.synchronize()
    torch.cuda.set_stream(stream)
    yield from repeat(learn, _EAGER_STEPS)
    with torch.cuda.graph(graph, stream=stream):
        learn()
    yield from repeat(graph.replay)


def restore(network: nn.Module, folder: Path) -> dict[str, Any]:
    """Give a network the weights of a folder's checkpoint, and return all of that."""
    saved: dict[str, Any] = torch.load(folder / _CHECKPOINT, DEVICE)
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.load_state_dict(saved["network"])
    network.eval()
    return saved
