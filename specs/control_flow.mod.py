# IF and WHILE. A function stands for a subgraph, and takes the operands that follow.

INT32, BOOL = "TENSOR_INT32", "TENSOR_BOOL8"
NONE = 0
TYPES = "float quant8 int32"
SPAN = Steps(0.25, 100)  # which holds every value below exactly, so no rounding adds up


def add(a, b):
    return Op("ADD", a, b, NONE, within=SPAN)


def subtract(a, b):
    return Op("SUB", a, b, NONE, within=SPAN)


x, y = Random([3, 5], -3, 5, 0.25, within=SPAN), Random([5], -2, 3, 0.25, within=SPAN)
for name, condition in [("true", 1), ("false", 0)]:
    Check(f"if_{name}", TYPES, Op("IF", Values([condition], to=BOOL), add, subtract, x, y))


def unfinished(total, count, term, limit):
    return Op("LESS", count, limit)


def accumulate(total, count, term, limit):
    return add(total, term), Op("ADD", count, [1], NONE)


for name, limit in [("never", 0), ("five_times", 5)]:
    start, end = Values([0], to=INT32), Values([limit], to=INT32)
    Check(f"while_{name}", TYPES, Op("WHILE", unfinished, accumulate, x, start, y, end))
