// Loads ONNX Runtime and a plug-in provider, and lists what can compute.
#include "onnx.h"

struct onnxruntime ort;

enum { LOG_WARNINGS = 2, LOG_LIMIT = 16384 };
enum { PLAIN_ALLOCATOR = 0, DEFAULT_MEMORY = 0 };

struct entry_point {
    void *const *(*table)(uint32_t version);
    const char *(*version)(void);
};

static struct buffer logged;
static pthread_mutex_t log_lock;  // a provider may log from threads of its own

// Some failures are only logged, and on Android that would be to logcat. They are printed too, to outlive a crash.
static void hear(void *unused, int severity, const char *category, const char *id, const char *place, const char *message) {
    (void)unused, (void)category, (void)id;
    char line[2048];
    snprintf(line, sizeof line - 1, "[%s %s] %s", severity > LOG_WARNINGS ? "error" : "warning", place ? place : "", message ? message : "");
    size_t size = strlen(line);
    line[size++] = '\n';
    pthread_mutex_lock(&log_lock);
    put_bytes(&logged, line, size);
    if (logged.size > LOG_LIMIT) {
        memmove(logged.data, logged.data + logged.size - LOG_LIMIT, LOG_LIMIT);
        logged.size = LOG_LIMIT;
    }
    pthread_mutex_unlock(&log_lock);
    if (write(2, line, size) < 0) return;
}

void ort_take_log(struct buffer *to) {
    pthread_mutex_lock(&log_lock);
    put_bytes(&logged, "", 1), put_text(to, (const char *)logged.data);
    logged.size = 0;
    pthread_mutex_unlock(&log_lock);
}

bool ort_fail(const char *message) {
    ort.code = 0, ort.failure.size = 0;
    put_bytes(&ort.failure, message, strlen(message) + 1);
    return false;
}

bool ort_check(OrtStatus *status) {
    if (!status) return true;
    ort_fail(ort.GetErrorMessage(status));
    ort.code = ort.GetErrorCode(status);
    ort.ReleaseStatus(status);
    return false;
}

static bool bind_functions(void *const *table) {
    if (!table) return false;
#define X(place, result, name, parameters) *(void **)&ort.name = table[place];
    ORT_FUNCTIONS(X)
#undef X
    return true;
}

static bool create_environment(void) {
    return ORT_TRY(CreateEnvWithCustomLogger, hear, NULL, LOG_WARNINGS, "npu-harness", &ort.environment) &&
           ORT_TRY(DisableTelemetryEvents, ort.environment) &&
           ORT_TRY(CreateCpuMemoryInfo, PLAIN_ALLOCATOR, DEFAULT_MEMORY, &ort.memory) &&
           ORT_TRY(RegisterAllocator, ort.environment, &ort_allocator);
}

static bool list_providers(struct buffer *listing) {
    char **names = NULL;
    int count = 0;
    if (!ORT_TRY(GetAvailableProviders, &names, &count)) return false;
    put_word(listing, (uint32_t)count);
    for (int i = 0; i < count; i++) put_text(listing, names[i]);
    return ORT_TRY(ReleaseAvailableProviders, names, count);
}

static bool add_plug_in(const char *name, const char *path) {
    return ORT_TRY(RegisterExecutionProviderLibrary, ort.environment, name, path) &&
           ORT_TRY(GetEpDevices, ort.environment, &ort.devices, &ort.device_count);
}

static void list_devices(struct buffer *listing) {
    put_word(listing, (uint32_t)ort.device_count);
    for (size_t i = 0; i < ort.device_count; i++) {
        OrtDevice *device = ort.devices[i];
        put_text(listing, ort.EpDevice_EpName(device));
        put_word(listing, (uint32_t)ort.HardwareDevice_Type(ort.EpDevice_Device(device)));
        put_text(listing, ort.GetKeyValue(ort.EpDevice_EpMetadata(device), "library_path"));
    }
}

static const struct entry_point *load(const char *path, const char **problem) {
    setenv("ORT_DISABLE_TELEMETRY", "1", true);  // it is read as the library loads
    if (!(ort.library = dlopen(path, RTLD_LAZY))) return *problem = dlerror(), NULL;
    const struct entry_point *(*find)(void);
    *(void **)&find = dlsym(ort.library, "OrtGetApiBase");
    return find ? find() : (*problem = "it lacks OrtGetApiBase", NULL);
}

static bool report(struct buffer *reply, bool ok) { return put_text(reply, ok ? NULL : (const char *)ort.failure.data), ok; }

bool onnx_open(struct reader request, struct buffer *reply) {
    const char *path = get_text(&request), *plug_in_name = get_text(&request), *plug_in = get_text(&request);
    const char *abi = get_text(&request);  // it goes back, since the host reads the reply by it
    const char *problem = "the request is malformed";
    const struct entry_point *entry = request.failed ? NULL : load(path, &problem);
    put_text(reply, entry ? NULL : problem);
    if (!entry) return false;
    bool is_new_enough = bind_functions(entry->table(ORT_API_VERSION));
    put_text(reply, entry->version()), put_word(reply, is_new_enough), put_text(reply, abi);
    if (!is_new_enough) return false;

    struct buffer listing = {0};
    bool usable = report(reply, create_environment() && list_providers(&listing)) &&
                  report(reply, !*plug_in || add_plug_in(plug_in_name, plug_in));
    if (usable) list_devices(&listing), put_bytes(reply, listing.data, listing.size);
    buffer_free(&listing);
    return usable;
}
