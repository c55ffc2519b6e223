// ONNX Runtime allocates a model's outputs as it runs, since only then does it know every shape. So they are
// poisoned by the allocator.
#include "onnx.h"

// Its kernels expect this alignment, and read a little past a tensor's end.
enum { ALIGNMENT = 64, SLACK = 256 };

uint32_t ort_poison;

static void *allocate(struct ort_allocator *self, size_t size) {
    (void)self;
    uint8_t *whole = size < SIZE_MAX / 2 ? malloc(ALIGNMENT + size + SLACK) : NULL;
    if (!whole) return NULL;
    uint8_t offset = (uint8_t)(ALIGNMENT - (uintptr_t)whole % ALIGNMENT), *block = whole + offset;
    block[-1] = offset;
    uint32_t poison = ort_poison, *words = (void *)block;
    for (size_t i = 0; poison && i < (size + 3) / 4; i++) words[i] = poison;
    return block;
}

static void release(struct ort_allocator *self, void *block) {
    (void)self;
    uint8_t *bytes = block;
    if (bytes) free(bytes - bytes[-1]);
}

static const OrtMemory *describe(const struct ort_allocator *self) { return (void)self, ort.memory; }

// At this version an allocator has these three functions and no more.
struct ort_allocator ort_allocator = {.version = 17, .allocate = allocate, .release = release, .describe = describe};
