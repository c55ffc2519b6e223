"""Losses of a classification."""

from harness.formats.onnx.importer.activation import log_probabilities
from harness.formats.onnx.importer.common import flattened, reshaped, total, where
from harness.formats.onnx.importer.context import ImportContext, Results, Value
from harness.formats.onnx.importer.registry import imports


@imports("NegativeLogLikelihoodLoss")
def negative_log_likelihood(s: ImportContext) -> Value:
    s.widen()
    return _loss(s, s.input(0))


@imports("SoftmaxCrossEntropyLoss")
def softmax_cross_entropy(s: ImportContext) -> Results:
    s.widen()
    logs = log_probabilities(s.input(0), 1)
    return _loss(s, logs), logs


def _loss(s: ImportContext, logs: Value) -> Value:
    logs, labels, weights = flattened(logs, 2), s.input(1), s.optional(2)
    labels = reshaped(labels, logs.shape[0], 1, logs.shape[2])
    counts = labels.compare("NOT_EQUAL", s.integer("ignore_index")) if s.has("ignore_index") else None
    if counts:
        labels = where(counts, labels, 0)
    losses, shares = -s.emit("GATHER_ELEMENTS", logs, 1, labels), counts and counts.cast(logs.kind)
    if weights:
        own = s.helper("GATHER", weights, 0, labels)
        losses, shares = losses * own, shares * own if shares else own
    if counts:
        losses = where(counts, losses, 0)
    reduction = s.choice("reduction", "mean", "sum", "none")
    if reduction == "none":
        return reshaped(losses, *s.input(1).shape)
    loss = total(losses, 0, 1, 2, keep=False)
    return (
        loss if reduction == "sum" else loss / (total(shares, 0, 1, 2, keep=False) if shares else labels.size)
    )
