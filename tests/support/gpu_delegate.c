// Stands in for TFLite's GPU delegate. It is compiled after tflite_delegate.c, which computes for it.
//
// Unless precision comes first, each MAXIMUM is off by a thousandth, which only a relaxed case allows.
//
//   GPU_OPTIONS:       a file to which it adds a line with the options of each instance
//   FAILS_ON_THE_REST: it cannot prepare a model of which it refuses a part
//   NO_GPU:            as in TFLite, an instance can be made all the same, and fails at its first model

typedef struct {
    int32_t precision_loss, preference, first, second, third;
    int64_t flags;
    int32_t partitions;
    const char *folder, *token;
    int added_later;
} GpuOptions;

enum { MAX_PRECISION = 1, LATER_DEFAULT = 77 };

GpuOptions TfLiteGpuDelegateOptionsV2Default(void) {
    return (GpuOptions){-1, 0, MAX_PRECISION, 0, 0, 1, 1, NULL, NULL, LATER_DEFAULT};
}

static int gpu_prepare(Context *context, Delegate *delegate) {
    Ints *plan;
    if (getenv("NO_GPU")) return context->report(context, "TfLiteGpuDelegate Init: no OpenCL library"), FAILED;
    if (context->get_plan(context, &plan)) return FAILED;
    for (int index = 0; index < plan->size; index++) {
        Node *node;
        Registration *original;
        if (context->get_node(context, index, &node, &original) || takes(context, node, original->code)) continue;
        context->report(context, "Following operations are not supported by GPU delegate:\nIT: too hard.\n"
                                 "No operations will run on the GPU, and all 1 operations will run on the CPU.");
        if (getenv("FAILS_ON_THE_REST")) return FAILED;
        break;
    }
    return delegate_prepare(context, delegate);
}

Delegate *TfLiteGpuDelegateV2Create(const GpuOptions *given) {
    if (given->folder || given->token || given->added_later != LATER_DEFAULT) abort();
    FILE *file = getenv("GPU_OPTIONS") ? fopen(getenv("GPU_OPTIONS"), "a") : NULL;
    if (file) {
        fprintf(file, "%d %d %d%d%d %lld %d\n", given->precision_loss, given->preference, given->first, given->second,
                given->third, (long long)given->flags, given->partitions);
        fclose(file);
    }
    Delegate made = {.prepare = gpu_prepare, .offset = given->first == MAX_PRECISION ? 0 : 0.001f};
    return memcpy(malloc(sizeof made), &made, sizeof made);
}

void TfLiteGpuDelegateV2Delete(Delegate *delegate) { free(delegate); }
