"""Attention, and the rotation that tells it each token's position."""

import math
from functools import reduce

from harness.formats.onnx.importer.common import (
    along,
    counting,
    flattened,
    joined,
    matmul,
    moved,
    padded,
    ranked,
    repeated,
    reshaped,
    sliced,
    total,
    where,
    zeros,
)
from harness.formats.onnx.importer.context import ImportContext, Results, Value, require
from harness.formats.onnx.importer.registry import imports
from harness.ir import DataType
from harness.ir.signature import BF16, BOOL8, F16, F32, I64

# By ONNX's numbers of the types. Float32 stands in for float64.
_PRECISIONS = {1: F32, 10: F16, 11: F32, 16: BF16}


def split_heads(x: Value, heads: int) -> Value:
    """[batch, head, token, depth], which a tensor of rank 4 is already."""
    if ranked(x, 3, 4).rank == 4:
        return x
    return moved(reshaped(x, *x.shape[:2], heads, x.shape[2] // heads), 2, 1)


def merge_heads(x: Value, rank: int) -> Value:
    return x if rank == 4 else flattened(moved(x, 1, 2), 2)


@imports("Attention", quantized=True)
def attention(s: ImportContext) -> Results:
    query = split_heads(s.input(0), s.integer("q_num_heads"))
    key, value = (
        joined([*filter(None, [s.optional(past)]), split_heads(s.input(new), s.integer("kv_num_heads"))], 2)
        for new, past in ((1, 4), (2, 5))
    )
    require(query.kind is not BF16, "its result depends on the order of a sum in bfloat16")
    scale, softcap = s.real("scale", query.shape[3] ** -0.5), max(s.real("softcap"), 0)
    precision = _PRECISIONS[s.integer("softmax_precision")] if s.has("softmax_precision") else None
    # In half precision ONNX's definition rounds each step, which ATTENTION does not.
    is_precise = precision in (None, F32) and (s.qdq or query.kind is value.kind is F32)
    is_fused = is_precise and s.output(3) is None
    is_causal = is_fused and s.flag("is_causal") and not (s.optional(4) or s.optional(6))
    mask = _mask(s, query, key.shape[2], s.flag("is_causal") and not is_causal)
    if is_fused:
        factors = s.single(scale), s.single(softcap)
        y, shown = s.emit("ATTENTION", query, key, value, mask, is_causal, *factors, out=s.out), None
    else:
        y, shown = _stepwise(query, key, value, mask, scale, softcap, precision or query.kind)
    return merge_heads(y, s.input(0).rank), key, value, shown


def _mask(s: ImportContext, query: Value, keys: int, is_causal: bool) -> Value | None:
    """The node's mask, with what its attributes and the lengths of its cache hide."""
    mask, past, lengths, queries = s.optional(3), s.optional(4), s.optional(6), query.shape[2]
    if mask:
        require(mask.kind is BOOL8 or mask.kind.is_float or s.qdq, "its mask holds integers")
        require(mask.shape[-1] == keys or not mask.kind.is_quantized, "its quantised mask is too short")
        mask = padded(mask, [(0, keys - mask.shape[-1])], 0 if mask.kind is BOOL8 else -math.inf)
    left, right = s.integer("left_window_size", -1), 0 if is_causal else s.integer("right_window_size", -1)
    places, rules = counting(s, I64, keys), []
    if max(left, right) >= 0:
        offset = along(lengths, 0, 4) - queries if lengths else past.shape[2] if past else 0
        ahead = places - (counting(s, I64, queries, 1) + offset)
        rules += [ahead.compare("GREATER_EQUAL", -left)] if left >= 0 else []
        rules += [ahead.compare("LESS_EQUAL", right)] if right >= 0 else []
    if lengths:
        rules.append(places < along(lengths, 0, 4))
    if not rules:
        return mask
    seen = reduce(lambda a, b: a.apply("LOGICAL_AND", b), rules)
    if mask is None or mask.kind is BOOL8:
        return seen.apply("LOGICAL_AND", mask) if mask else seen
    require(mask.kind.is_float, "a quantised mask cannot hide more keys")
    return where(seen, mask, -math.inf)


def _stepwise(
    query: Value, key: Value, value: Value, mask: Value | None, scale: float, softcap: float, kind: DataType
) -> tuple[Value, Value]:
    """The result, and the stage that `qk_matmul_output_mode` names. `kind` is the type of the softmax."""
    s, root = query.context, math.sqrt(scale)
    require(not s.qdq, "this form of it is not quantised")
    key, value = (repeated(x, 1, query.shape[1] // x.shape[1]) for x in (key, value))
    raw = matmul(query * root, key * root, False, True)
    scores = capped = (raw / softcap).apply("TANH") * softcap if softcap else raw
    if mask:
        scores = where(mask, capped, -math.inf) if mask.kind is BOOL8 else capped + mask.cast(raw.kind)
    wide = scores.cast(kind)
    greatest = s.helper("REDUCE_MAX", wide, [3], True)
    is_blind = greatest.compare("EQUAL", -math.inf)
    weights = (wide - where(is_blind, 0, greatest)).apply("EXP")
    sums = total(weights.cast(F32), 3).cast(kind)
    shares = (weights / where(is_blind, 1, sums)).cast(raw.kind)
    stages = {0: raw, 1: capped, 2: scores, 3: shares}
    return matmul(shares, value.cast(raw.kind)), stages[s.integer("qk_matmul_output_mode")]


@imports("RotaryEmbedding", quantized=True)
def rotary_embedding(s: ImportContext) -> Value:
    x, positions = ranked(s.input(0), 3, 4), s.optional(3)
    if x.rank == 3:
        heads = s.integer("num_heads")
        x = reshaped(x, *x.shape[:2], heads, x.shape[2] // heads)
    pairs, angles = (s.integer("rotary_embedding_dim") or x.shape[3]) // 2, []
    for table in (s.input(1), s.input(2)):
        found = s.helper("GATHER", table, 0, positions) if positions else table
        batches, tokens, _ = found.shape
        angles.append(
            reshaped(found, batches, *((tokens, 1) if s.input(0).rank == 3 else (1, tokens)), pairs)
        )
    return reshaped(s.emit("ROTARY_EMBEDDING", x, *angles, s.flag("interleaved"), out=s.out), *s.out.shape)


@imports("LinearAttention")
def linear_attention(s: ImportContext) -> Results:
    """Each head's state is a [key depth, value depth] matrix, which one token after another changes."""
    s.widen()
    rule = s.choice("update_rule", "gated_delta", "linear", "gated", "delta")
    query, key = (
        split_heads(s.input(0), s.integer("q_num_heads")),
        split_heads(s.input(1), s.integer("kv_num_heads")),
    )
    heads = s.integer("v_num_heads") or key.shape[1]
    value, key = split_heads(s.input(2), heads), repeated(key, 1, heads // key.shape[1])
    query = repeated(query, 1, max(heads // query.shape[1], 1)) * (s.real("scale") or key.shape[3] ** -0.5)
    decay = moved(split_heads(s.input(4).apply("EXP"), heads), 2, 3) if "gated" in rule else None
    rate = split_heads(s.input(5), s.input(5).shape[2]) if "delta" in rule else None
    batches, _, tokens, depth = key.shape
    require(tokens, "it has no tokens")
    state, results, states = (
        s.optional(3) or zeros(s, key.type, batches, heads, depth, value.shape[3]),
        [],
        [],
    )
    for token in range(tokens):
        q, k, v = (sliced(x, 2, token, 1) for x in (query, key, value))
        if decay:
            state = state * sliced(decay, 3, token, 1)
        if rate:
            v = (v - matmul(k, state)) * sliced(rate, 2, token, 1)
        state = state + moved(k, 2, 3) * v
        read = matmul(reshaped(q, batches, heads, q.shape[1] // heads, depth), state)
        results.append(reshaped(read, batches, 1, s.out.shape[2]))
        if s.output(2):
            states.append(reshaped(state, batches, 1, *state.shape[1:]))
    return joined(results, 1), state, joined(states, 1) if states else None
