// Applies the delegate to a model, and reads from the execution plan what it left to the CPU.
#include "tflite.h"

enum {
    MODEL_ALIGNMENT = 64,  // kernels read constants in place, with vector loads that may also overrun them
    ERRORS_LIMIT = 4096,
    ALLOWS_DYNAMIC_TENSORS = 1,
    OPERATOR_DELEGATE = 51,
};

// The C API shows the plan only to a delegate. Of TFLite's structures, these beginnings are all that one needs.
struct int_array {
    int size;
    int items[];
};

struct registration {
    void *callbacks[5];
    int32_t builtin_code;
};

struct context {
    size_t tensor_count;
    int (*get_plan)(struct context *, struct int_array **);
    void *others[5];
    int (*get_node)(struct context *, int index, void **node, struct registration **);
};

struct probe {
    struct plan *plan;
    int (*prepare)(struct context *, struct probe *);
    void *buffer_callbacks[3];
    int64_t flags;
    void *newer_fields[8];
};

// A delegate that takes nothing. It is applied last, and to the main subgraph first.
static int read_plan(struct context *context, struct probe *probe) {
    struct plan *plan = probe->plan;
    struct int_array *nodes = NULL;
    if (plan->seen) return TFL_OK;
    int status = context->get_plan(context, &nodes);
    if (status != TFL_OK) return status;
    for (int i = 0; i < nodes->size; i++) {
        void *node = NULL;
        struct registration *kernel = NULL;
        if ((status = context->get_node(context, nodes->items[i], &node, &kernel)) != TFL_OK) return status;
        if (kernel->builtin_code != OPERATOR_DELEGATE) put_word(&plan->on_cpu, (uint32_t)nodes->items[i]);
    }
    plan->seen = true;
    return TFL_OK;
}

static void hear_error(void *errors_, const char *format, va_list arguments) {
    struct buffer *errors = errors_;
    char line[512];
    if (errors->size > ERRORS_LIMIT || vsnprintf(line, sizeof line, format, arguments) < 0) return;
    put_bytes(errors, line, strlen(line));
    put_bytes(errors, "\n", 1);
}

static bool load_model(struct plan *plan, struct blob content) {
    static const char refusal[] = "the library cannot read the model";
    if ((plan->content = calloc(1, content.size + 2 * (size_t)MODEL_ALIGNMENT))) {
        uint8_t *start = plan->content + -(uintptr_t)plan->content % MODEL_ALIGNMENT;
        plan->model = tfl.ModelCreate(memcpy(start, content.at, content.size), content.size);
    }
    if (!plan->model) put_bytes(&plan->errors, refusal, sizeof refusal - 1);
    return plan->model != NULL;
}

static bool add_probe(struct plan *plan, TflOptions *options) {
    struct probe *probe = plan->probe = malloc(sizeof *probe);
    if (!probe) return false;
    *probe = (struct probe){.plan = plan, .prepare = read_plan, .flags = ALLOWS_DYNAMIC_TENSORS};
    tfl.InterpreterOptionsAddDelegate(options, probe);
    return true;
}

bool plan_create(struct plan *plan, struct recipe recipe, const char *driver) {
    bool delegated = delegate_kind != DELEGATE_NONE;
    if (delegated && !(plan->delegate = delegate_create(driver, recipe.relaxed, &plan->errors))) return false;
    if (!load_model(plan, recipe.model)) return false;

    // TfLiteInterpreterOptionsSetEnableDelegateFallback stays off: with it, Invoke retries on the CPU.
    TflOptions *options = tfl.InterpreterOptionsCreate();
    tfl.InterpreterOptionsSetNumThreads(options, 1);
    tfl.InterpreterOptionsSetErrorReporter(options, hear_error, &plan->errors);
    if (delegated) tfl.InterpreterOptionsAddDelegate(options, plan->delegate);
    if (!delegated || add_probe(plan, options)) plan->interpreter = tfl.InterpreterCreate(plan->model, options);
    tfl.InterpreterOptionsDelete(options);
    return plan->interpreter && (plan->seen || !delegated);
}

void plan_free(struct plan *plan) {
    if (plan->interpreter) tfl.InterpreterDelete(plan->interpreter);
    if (plan->delegate) delegate_destroy(plan->delegate);
    if (plan->model) tfl.ModelDelete(plan->model);
    free(plan->probe), free(plan->content);
    buffer_free(&plan->on_cpu), buffer_free(&plan->errors);
}
