// TFLite's GPU delegate, from the main library or from one of its own.
#include "tflite.h"

// TFLite has only added to its end since 2.3, so the library fills it with defaults first.
struct gpu_options {
    int32_t precision_loss, preference, priorities[3];
    int64_t flags;
    int32_t max_partitions;
    uint64_t newer_fields[32];
};

enum { FOLLOW_PRIORITIES = -1 };  // any other `precision_loss` overrides them, but for OpenCL alone

static struct {
    int32_t preference, flags, max_partitions;
    int32_t priorities[2][3];  // for a plain job, and for a relaxed one
    struct gpu_options (*defaults)(void);
} gpu;

void gpu_read(struct reader *request) {
    gpu.preference = (int32_t)get_word(request);
    gpu.flags = (int32_t)get_word(request);
    gpu.max_partitions = (int32_t)get_word(request);
    for (int i = 0; i < 6; i++) gpu.priorities[i / 3][i % 3] = (int32_t)get_word(request);
}

static void note(struct buffer *errors, const char *text) { put_bytes(errors, text, strlen(text)); }

static bool has_delegate(void *library) {
    return (*(void **)&gpu.defaults = dlsym(library, "TfLiteGpuDelegateOptionsV2Default")) != NULL;
}

void *gpu_library(void *main_library, struct buffer *errors) {
    static const char *const names[] = {"libtensorflowlite_gpu_jni.so", "libtensorflowlite_gpu_delegate.so"};
    if (has_delegate(main_library)) return main_library;
    note(errors, "TFLite's library lacks it");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        void *library = dlopen(names[i], RTLD_LAZY);
        if (library && has_delegate(library)) return errors->size = 0, library;
        const char *problem = dlerror();
        note(errors, "; "), note(errors, problem ? problem : names[i]);
    }
    return NULL;
}

void *gpu_create(void *(*create)(const void *options), bool relaxed) {
    struct gpu_options options = gpu.defaults();
    options.precision_loss = FOLLOW_PRIORITIES;
    options.preference = gpu.preference;
    memcpy(options.priorities, gpu.priorities[relaxed], sizeof options.priorities);
    options.flags = gpu.flags;
    options.max_partitions = gpu.max_partitions;
    return create(&options);
}
