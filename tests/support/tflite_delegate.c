// An external delegate for tests. It computes float32 ADD and MAXIMUM, and refuses everything else.
//
//   offset: a number to add to each MAXIMUM, which shows who computed it
//   fault:  what goes wrong with a MAXIMUM: abort, hang, error, stale, unprepared or unwritten; or abort-on-load
//   device: a file that must exist for the delegate to load
//
// The structures are TFLite's, as far as they are used here.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, FAILED = 1, FLOAT32 = 1, ADD = 0, DELEGATE = 51, MAXIMUM = 55 };

typedef struct {
    int size, items[];
} Ints;

typedef struct {
    int type;
    float *data;
    Ints *shape;
    int quantization[2], allocation;
    size_t bytes;
    void *unused[7];
    int handle, flags;
} Tensor;

typedef struct {
    Ints *inputs, *outputs, *unused[2];
    void *kernel;
    const int *activation;
} Node;

typedef struct Context Context;

typedef struct {
    void *(*init)(Context *, const char *, size_t);
    void (*free)(Context *, void *);
    int (*prepare)(Context *, Node *);
    int (*invoke)(Context *, Node *);
    void *unused;
    int32_t code;
    const char *name;
    int version;
#ifdef __arm__  // which passes it whole, and the next arguments behind it, so its size must be exact
    void *newer_fields[2];
    uint64_t in_place;
#else
    void *newer_fields[8];
#endif
} Registration;

typedef struct Delegate {
    void *unused;
    int (*prepare)(Context *, struct Delegate *);
    int64_t zeros[12];
    float offset;
    char fault[32];
} Delegate;

struct Context {
    size_t tensor_count;
    int (*get_plan)(Context *, Ints **);
    Tensor *tensors;
    void *unused[2];
    void (*report)(Context *, const char *, ...);
    void *add_tensors;
    int (*get_node)(Context *, int, Node **, Registration **);
    int (*replace)(Context *, Registration, const Ints *, Delegate *);
};

typedef struct {
    const Delegate *delegate;
    int code, a, b, out;
    float first_result;
    bool has_run;
} Kernel;

static bool has_fault(const Kernel *kernel, const char *fault) {
    return kernel->code == MAXIMUM && !strcmp(kernel->delegate->fault, fault);
}

static void *kernel_init(Context *context, const char *buffer, size_t length) {
    const struct {
        Delegate *delegate;
        Ints *nodes;
    } *partition = (const void *)buffer;
    Node *node;
    Registration *original;
    (void)length;
    context->get_node(context, partition->nodes->items[0], &node, &original);
    Kernel *kernel = malloc(sizeof *kernel);
    const int *in = node->inputs->items;
    *kernel = (Kernel){partition->delegate, original->code, in[0], in[1], node->outputs->items[0], 0, false};
    return kernel;
}

static void kernel_free(Context *context, void *kernel) { (void)context, free(kernel); }

static int kernel_prepare(Context *context, Node *node) {
    if (!has_fault(node->kernel, "unprepared")) return OK;
    context->report(context, "the test delegate ran out of tiles");
    return FAILED;
}

static int kernel_invoke(Context *context, Node *node) {
    Kernel *kernel = node->kernel;
    if (has_fault(kernel, "abort")) fputs("the test delegate gives up\n", stderr), abort();
    while (has_fault(kernel, "hang")) sleep(1);
    if (has_fault(kernel, "unwritten")) return OK;
    if (has_fault(kernel, "error")) return context->report(context, "the test delegate overheated"), FAILED;
    const Tensor *a = &context->tensors[kernel->a], *b = &context->tensors[kernel->b];
    const Tensor *out = &context->tensors[kernel->out];
    for (size_t i = 0; i < out->bytes / sizeof(float); i++) {
        float x = a->data[i], y = b->data[b->bytes == a->bytes ? i : 0];
        out->data[i] = kernel->code == ADD ? x + y : (x > y ? x : y) + kernel->delegate->offset;
    }
    if (!kernel->has_run) kernel->first_result = out->data[0], kernel->has_run = true;
    if (has_fault(kernel, "stale")) out->data[0] = kernel->first_result;
    return OK;
}

static bool takes(const Context *context, const Node *node, int code) {
    if (code != MAXIMUM && (code != ADD || *node->activation)) return false;
    const Tensor *a = &context->tensors[node->inputs->items[0]], *b = &context->tensors[node->inputs->items[1]];
    const Tensor *out = &context->tensors[node->outputs->items[0]];
    return a->type == FLOAT32 && a->bytes == out->bytes && (b->bytes == a->bytes || b->bytes == sizeof(float));
}

// Each node becomes a partition of its own.
static int delegate_prepare(Context *context, Delegate *delegate) {
    Registration ours = {kernel_init, kernel_free, kernel_prepare, kernel_invoke, NULL, DELEGATE, "TestDelegate", 1, {0}};
    Ints *plan;
    if (context->get_plan(context, &plan)) return FAILED;
    int count = plan->size, status = OK;
    for (int index = 0; index < count && status == OK; index++) {
        Node *node;
        Registration *original;
        int one[] = {1, index};
        if (context->get_node(context, index, &node, &original)) return FAILED;
        if (takes(context, node, original->code)) status = context->replace(context, ours, (Ints *)one, delegate);
    }
    return status;
}

static bool set_option(Delegate *delegate, const char *key, const char *value) {
    if (!strcmp(key, "device")) return !access(value, F_OK);
    if (!strcmp(key, "fault")) return snprintf(delegate->fault, sizeof delegate->fault, "%s", value) > 0;
    return !strcmp(key, "offset") && sscanf(value, "%f", &delegate->offset) == 1;
}

Delegate *tflite_plugin_create_delegate(char **keys, char **values, size_t count, void (*report)(const char *)) {
    Delegate options = {.prepare = delegate_prepare};
    for (size_t i = 0; i < count; i++) {
        if (set_option(&options, keys[i], values[i])) continue;
        char message[200];
        snprintf(message, sizeof message, "the test delegate cannot use %s=%s", keys[i], values[i]);
        report(message);
        return NULL;
    }
    if (!strcmp(options.fault, "abort-on-load")) fputs("the test delegate has no firmware\n", stderr), abort();
    return memcpy(malloc(sizeof options), &options, sizeof options);
}

void tflite_plugin_destroy_delegate(Delegate *delegate) { free(delegate); }
