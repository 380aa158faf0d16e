"""How far to believe each message about the classes, from how it does on left-out rows."""

import torch
from torch import Tensor

# Added to the probabilities in each Newton step's curvature, so that few steps overshoot.
_DAMPING = (0.1, 0.02, 0.004)
_FURTHER = (0.002, 0.001, 0.0005, 0.0005, 0.0002)  # for many rows, whose weights can be far larger
_MANY_ROWS = 400
_SHRINK = 0.25  # a step that overshoots all the same would throw every later one off


def logits_of(messages: Tensor, weights: Tensor, classes: Tensor) -> Tensor:
    """(tasks, classes, rows), from (tasks, messages, classes, rows) and (tasks, messages, 1)."""
    logits = (weights.mT @ messages.flatten(2)).view_as(messages[:, 0])
    return logits + 1e4 * (classes - 1)


def fitted(
    messages: Tensor, one_hot: Tensor, classes: Tensor, prior: Tensor, precision: Tensor
) -> Tensor:
    """The weights of a multinomial logistic regression, whose Gaussian prior is the network's.

    A row whose `one_hot` is all 0 does not count.
    """
    weights, counted = prior, one_hot.sum(1, keepdim=True)
    flat, many = messages.flatten(2), counted.sum(2, keepdim=True) > _MANY_ROWS

    def cost(weights: Tensor) -> Tensor:
        misfit = (logits_of(messages, weights, classes).log_softmax(1) * one_hot).sum((1, 2))
        return (precision * (weights - prior).square()).sum((1, 2)) / 2 - misfit

    for step, damping in enumerate(_DAMPING + _FURTHER * (one_hot.shape[2] > _MANY_ROWS)):
        beliefs = logits_of(messages, weights, classes).softmax(1)
        gradient = flat @ (one_hot - beliefs * counted).flatten(1)[..., None]
        beliefs = beliefs.lerp(classes / classes.sum(1, keepdim=True), damping)
        centred = messages - (messages * beliefs[:, None]).sum(2, keepdim=True)
        curvature = (centred * (beliefs * counted)[:, None]).flatten(2) @ centred.flatten(2).mT
        curvature = curvature + torch.diag_embed(precision[..., 0])
        move = torch.linalg.solve_ex(curvature, gradient - precision * (weights - prior)).result
        move = move if step < len(_DAMPING) else move * many
        with torch.no_grad():
            costs = torch.stack([cost(weights + move * _SHRINK**tries) for tries in range(4)])
        weights = weights + move * _SHRINK ** costs.argmin(0)[:, None, None]
    return weights
