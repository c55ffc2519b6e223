// Loads TFLite's C library, and makes instances of the chosen delegate.
#include "tflite.h"

struct tflite tfl;
enum delegate_kind delegate_kind;

struct nnapi_options {
    int preference;
    const char *accelerator, *cache_folder, *model_token;
    int disallow_cpu, allow_fp16, max_partitions;
    void *support_library;
    void *newer_fields[8];
};

// Its size differs between versions. It only goes from one of the library's functions to another.
struct xnnpack_options {
    uint64_t opaque[64];
};

static struct {
    struct buffer request;  // a copy of OPEN, which the texts below point into
    const char *name;       // NNAPI's driver, or an external delegate's library
    const char **keys, **values;
    uint32_t count;
    void *create;
    void (*destroy)(void *);
    struct xnnpack_options (*xnnpack_defaults)(void);
} chosen;

static struct buffer *plugin_errors;

static void hear_plugin(const char *message) {
    if (!plugin_errors || !message) return;
    put_bytes(plugin_errors, message, strlen(message));
    put_bytes(plugin_errors, " ", 1);
}

static void *create_instance(const char *driver, bool relaxed) {
    if (delegate_kind == DELEGATE_EXTERNAL) {
        typedef void *create(const char **keys, const char **values, size_t count, void (*report)(const char *));
        return ((create *)chosen.create)(chosen.keys, chosen.values, chosen.count, hear_plugin);
    }
    void *(*create)(const void *options) = (void *(*)(const void *))chosen.create;
    if (delegate_kind == DELEGATE_GPU) return gpu_create(create, relaxed);
    if (delegate_kind == DELEGATE_XNNPACK) {
        // Without options it would leave every quantised operator.
        struct xnnpack_options xnnpack = chosen.xnnpack_defaults();
        return create(&xnnpack);
    }
    // By default the delegate would keep only a model's three largest partitions; 0 is no limit.
    struct nnapi_options nnapi = {
        .preference = -1, .accelerator = driver ? driver : chosen.name, .disallow_cpu = true, .allow_fp16 = relaxed};
    return create(&nnapi);
}

void *delegate_create(const char *driver, bool relaxed, struct buffer *errors) {
    plugin_errors = errors;
    void *delegate = create_instance(driver, relaxed);
    if (!delegate && !errors->size) hear_plugin("it returned no delegate, and no reason");
    plugin_errors = NULL;
    return delegate;
}

void delegate_destroy(void *delegate) { chosen.destroy(delegate); }

// Each of these returns the first function that the library lacks, or NULL.
static const char *bind_delegate(void *library) {
    static const char *const names[][2] = {
        [DELEGATE_NNAPI] = {"TfLiteNnapiDelegateCreate", "TfLiteNnapiDelegateDelete"},
        [DELEGATE_XNNPACK] = {"TfLiteXNNPackDelegateCreate", "TfLiteXNNPackDelegateDelete"},
        [DELEGATE_EXTERNAL] = {"tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"},
        [DELEGATE_GPU] = {"TfLiteGpuDelegateV2Create", "TfLiteGpuDelegateV2Delete"},
    };
    const char *const *pair = names[delegate_kind];
    if (!(chosen.create = dlsym(library, pair[0]))) return pair[0];
    return (*(void **)&chosen.destroy = dlsym(library, pair[1])) ? NULL : pair[1];
}

static const char *bind_functions(void *library) {
#define X(result, name, parameters) \
    if (!(*(void **)&tfl.name = dlsym(library, "TfLite" #name))) return "TfLite" #name;
    TFL_FUNCTIONS(X)
#undef X
    static const char defaults[] = "TfLiteXNNPackDelegateOptionsDefault";
    if (delegate_kind == DELEGATE_XNNPACK && !(*(void **)&chosen.xnnpack_defaults = dlsym(library, defaults))) return defaults;
    return delegate_kind == DELEGATE_NNAPI || delegate_kind == DELEGATE_XNNPACK ? bind_delegate(library) : NULL;
}

static void read_delegate(struct reader *request) {
    uint32_t kind = get_word(request);
    if (kind > DELEGATE_GPU) request->failed = true;
    delegate_kind = request->failed ? DELEGATE_NONE : (enum delegate_kind)kind;
    chosen.name = get_text(request);
    chosen.count = get_count(request);
    chosen.keys = calloc(chosen.count + 1, sizeof *chosen.keys);
    chosen.values = calloc(chosen.count + 1, sizeof *chosen.values);
    if (!chosen.keys || !chosen.values) request->failed = true;
    for (uint32_t i = 0; i < chosen.count && !request->failed; i++) {
        chosen.keys[i] = get_text(request);
        chosen.values[i] = get_text(request);
    }
    if (delegate_kind == DELEGATE_GPU) gpu_read(request);
}

// Makes one instance, so that a wrong option or absent hardware shows before any job.
static bool try_delegate(void *main_library, struct buffer *errors) {
    if (delegate_kind == DELEGATE_NONE || delegate_kind == DELEGATE_NNAPI) return true;
    if (delegate_kind != DELEGATE_XNNPACK) {
        bool is_gpu = delegate_kind == DELEGATE_GPU;
        void *library = is_gpu ? gpu_library(main_library, errors) : dlopen(chosen.name, RTLD_LAZY);
        const char *problem = library ? bind_delegate(library) : is_gpu ? NULL : dlerror();
        if (library && problem) put_bytes(errors, "it lacks ", 9);
        if (problem) put_bytes(errors, problem, strlen(problem));
        if (!library || problem) return false;
    }
    void *delegate = delegate_create(NULL, false, errors);
    if (delegate) delegate_destroy(delegate);
    return delegate != NULL;
}

bool tflite_open(struct reader request, struct buffer *reply) {
    put_bytes(&chosen.request, request.at, request.left);
    request.at = chosen.request.data;
    const char *path = get_text(&request);
    read_delegate(&request);
    void *library = request.failed ? NULL : dlopen(path, RTLD_LAZY);
    put_text(reply, library ? NULL : request.failed ? "the request is malformed" : dlerror());
    const char *missing = library ? bind_functions(library) : NULL;
    put_text(reply, missing);
    if (!library || missing) return false;
    put_text(reply, tfl.Version());

    struct buffer errors = {0};
    bool usable = try_delegate(library, &errors);
    put_bytes(&errors, "", 1);
    put_text(reply, usable ? NULL : (const char *)errors.data);
    buffer_free(&errors);
    // The delegate says nothing when NNAPI is absent, and cannot list drivers, so NNAPI is asked directly.
    return usable && (delegate_kind != DELEGATE_NNAPI || nnapi_open(request, reply));
}
