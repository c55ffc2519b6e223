// Compiles a model, and reads from the execution plan what the accelerator left to the CPU.
//
// LiteRT's own answer, IsFullyAccelerated, counts any delegate and names no operator. So an observer is
// registered as the last accelerator: it takes nothing, but TFLite shows it the plan.
#include "litert.h"

enum { MODEL_ALIGNMENT = 64, ALLOWS_DYNAMIC_TENSORS = 1, OPERATOR_DELEGATE = 51 };

// The beginnings of TfLiteRegistration, TfLiteContext and TfLiteDelegate.
struct kernel {
    void *callbacks[5];
    uint32_t code;
};

struct graph {
    size_t tensor_count;
    int (*get_plan)(struct graph *, const int **count_then_nodes);
    void *unused[5];
    int (*get_node)(struct graph *, int index, void **node, struct kernel **);
};

struct observer {
    struct compilation *watching;
    int (*prepare)(struct graph *, struct observer *);
    void *buffer_callbacks[3];
    int64_t flags;
    void *newer_fields[8];
};

static uint32_t code_at(const struct compilation *compilation, size_t position) {
    uint32_t code;
    memcpy(&code, compilation->codes.data + position * sizeof code, sizeof code);
    return code;
}

// A compiler plugin replaces runs of nodes by one, so a node that it leaves may have moved.
static void note_on_cpu(struct compilation *compilation, size_t position, uint32_t code) {
    size_t count = compilation->codes.size / sizeof code;
    for (size_t tried = 0; tried < count; tried++, position++) {
        if (position >= count) position = 0;
        if (code_at(compilation, position) == code) {
            put_word(&compilation->on_cpu, (uint32_t)position);
            return;
        }
    }
    compilation->foreign = true;
}

// The main subgraph comes first. The others run only if one of its nodes is left.
static int read_plan(struct graph *graph, struct observer *observer) {
    struct compilation *compilation = observer->watching;
    const int *plan = NULL;
    if (!compilation || compilation->seen) return LRT_OK;
    int status = graph->get_plan(graph, &plan);
    for (int i = 1; status == LRT_OK && i <= plan[0]; i++) {
        void *node = NULL;
        struct kernel *kernel = NULL;
        status = graph->get_node(graph, plan[i], &node, &kernel);
        if (status == LRT_OK && kernel->code != OPERATOR_DELEGATE) note_on_cpu(compilation, (size_t)plan[i], kernel->code);
    }
    compilation->seen = status == LRT_OK;
    return status;
}

static struct observer the_observer = {.prepare = read_plan, .flags = ALLOWS_DYNAMIC_TENSORS};

static int observer_name(LrtAccelerator *self, const char **name) {
    (void)self;
    *name = "npu-harness observer";
    return LRT_OK;
}

static int observer_hardware(LrtAccelerator *self, int *hardware) {
    (void)self;
    *hardware = 0;
    return LRT_OK;
}

static int observer_delegate(void *runtime, void *environment, void *self, void *options, void **wrapper) {
    (void)runtime, (void)environment, (void)self, (void)options;
    return lrt.WrapDelegate(&the_observer, lrt_keep, wrapper);
}

bool lrt_observer_register(void) {
    LrtAccelerator *accelerator = NULL;
    return LRT_TRY(CreateAccelerator, &accelerator) && LRT_TRY(SetAcceleratorGetName, accelerator, observer_name) &&
           LRT_TRY(SetAcceleratorGetHardwareSupport, accelerator, observer_hardware) &&
           LRT_TRY(SetDelegateFunction, accelerator, observer_delegate) &&
           LRT_TRY(RegisterAccelerator, lrt.environment, accelerator, NULL, NULL);
}

// Kernels read constants in place, with vector loads that may also overrun them.
static bool load_model(struct compilation *compilation, struct blob model) {
    uint8_t *room = compilation->content = calloc(1, model.size + 2 * (size_t)MODEL_ALIGNMENT);
    if (!room) return lrt_fail("the runner is out of memory");
    room += -(uintptr_t)room % MODEL_ALIGNMENT;
    return LRT_TRY(CreateModelFromBuffer, lrt.environment, memcpy(room, model.at, model.size), model.size, &compilation->model);
}

// Before compiling, which may rewrite the model.
static bool read_codes(struct compilation *compilation) {
    void *subgraph = NULL, *node = NULL;
    size_t nodes = 0;
    if (!LRT_TRY(GetModelSubgraph, compilation->model, 0, &subgraph) || !LRT_TRY(GetNumSubgraphOps, subgraph, &nodes)) return false;
    for (uint32_t i = 0, code = 0; i < nodes; i++) {
        if (!LRT_TRY(GetSubgraphOp, subgraph, i, &node) || !LRT_TRY(GetOpCode, node, &code)) return false;
        put_word(&compilation->codes, code);
    }
    return true;
}

bool compilation_create(struct compilation *compilation, struct blob model) {
    if (!load_model(compilation, model) || !read_codes(compilation) || !lrt_options_create(&compilation->options, lrt.hardware)) return false;
    the_observer.watching = compilation;
    bool compiled = LRT_TRY(CreateCompiledModel, lrt.environment, compilation->model, compilation->options, &compilation->compiled);
    the_observer.watching = NULL;
    if (compiled && !compilation->seen) return lrt_fail("LiteRT did not show its execution plan");
    if (compilation->foreign) return lrt_fail("the accelerator did not take the nodes that were compiled for it");
    return compiled && !compilation->on_cpu.size;
}

bool compilation_with_cpu(struct compilation *compilation, struct blob model) {
    if (compilation->foreign) return false;
    if (compilation->compiled) return true;
    compilation_free(compilation);
    *compilation = (struct compilation){0};
    return load_model(compilation, model) && lrt_options_create(&compilation->options, lrt.hardware | LRT_CPU) &&
           LRT_TRY(CreateCompiledModel, lrt.environment, compilation->model, compilation->options, &compilation->compiled);
}

void compilation_free(struct compilation *compilation) {
    if (compilation->compiled) lrt.DestroyCompiledModel(compilation->compiled);
    if (compilation->options) lrt.DestroyOptions(compilation->options);
    if (compilation->model) lrt.DestroyModel(compilation->model);
    free(compilation->content);
    buffer_free(&compilation->codes), buffer_free(&compilation->on_cpu);
}
