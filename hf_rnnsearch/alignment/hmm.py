"""The hidden Markov model of alignment: each target token comes from one source token, or from none.

The state is the last source position that was used, as in Vogel et al. (1996) with Och and Ney's (2003) empty word.
"""

import torch
from torch import Tensor
from torch.nn import functional

UNLINKED = 0.15  # the prior probability that a target token comes from no source token
REACH = 12  # longer jumps, in each direction, share one weight


def jump_classes(length: int) -> Tensor:
    """[S + 1, S]: the class of the jump from each position, counted from -1, to each position."""
    distances = torch.arange(length) - torch.arange(-1, length)[:, None]
    return distances.clamp(-REACH, REACH) + REACH


def jump_weights(jumps: Tensor, length: int) -> Tensor:
    """[S + 1, S], from the weight of each class. The outer classes spread theirs over `REACH` positions."""
    spread = torch.ones(2 * REACH + 1)
    spread[[0, -1]] = REACH
    return (jumps / spread)[jump_classes(length)]


def unordered_posteriors(emitted: Tensor, empty: Tensor, source_mask: Tensor, target_mask: Tensor) -> Tensor:
    """What `posteriors` gives when all jumps are equally likely, which is IBM Model 1."""
    linked = emitted * (source_mask * (1 - UNLINKED) / source_mask.sum(1, keepdim=True))[:, None]
    return linked * (target_mask / (linked.sum(2) + UNLINKED * empty))[..., None]


def posteriors(
    emitted: Tensor, empty: Tensor, source_mask: Tensor, target_mask: Tensor, jumps: Tensor
) -> tuple[Tensor, Tensor]:
    """The probability of each link [B, T, S], and the expected number of jumps in each class.

    Args:
        emitted: [B, T, S], the probability of each target token given each source token.
        empty: [B, T], the same given no source token.
        source_mask: [B, S], false at padding.
        target_mask: [B, T], the same.
        jumps: The weight of each class of jump.
    """
    batch, steps, length = emitted.shape
    moves = jump_weights(jumps, length)
    scale = (1 - UNLINKED) / (source_mask.float() @ moves.T)
    # At padding the state stays where it is, with certainty.
    emitted = (emitted * source_mask[:, None] * target_mask[..., None]).transpose(0, 1).contiguous()
    stay = torch.where(target_mask, UNLINKED * empty, 1.0).T[..., None]

    state = functional.one_hot(torch.zeros(batch, dtype=torch.long), length + 1).float()
    leaving, totals = torch.empty(steps, batch, length + 1), torch.empty(steps, batch, 1)
    for step in range(steps):
        leaving[step] = state * scale
        state = state * stay[step]
        state[:, 1:] += (leaving[step] @ moves) * emitted[step]
        totals[step] = state.sum(1, keepdim=True)
        state /= totals[step]

    rest, arriving = torch.ones(batch, length + 1), torch.empty(steps, batch, length)
    for step in reversed(range(steps)):
        rest /= totals[step]
        arriving[step] = emitted[step] * rest[:, 1:]
        # Only a state that the forward pass found all but impossible can reach the cap.
        rest = (rest * stay[step] + (arriving[step] @ moves.T) * scale).clamp(max=1e20)

    taken = moves * (leaving.flatten(0, 1).T @ arriving.flatten(0, 1))
    counts = torch.zeros_like(jumps).index_add_(0, jump_classes(length).flatten(), taken.flatten())
    return ((leaving @ moves) * arriving).transpose(0, 1), counts
