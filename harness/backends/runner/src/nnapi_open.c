// Loads the runtime, lists its devices and chooses one.
#include "nnapi.h"

struct runtime nn;

// Returns the first required function that the library lacks, or NULL.
static const char *bind_functions(void *library) {
    const char *missing = NULL;
#define X(required, result, name, parameters)                          \
    *(void **)&nn.name = dlsym(library, "ANeuralNetworks" #name);      \
    if (required && !nn.name && !missing) missing = "ANeuralNetworks" #name;
    NN_FUNCTIONS(X)
#undef X
    return missing;
}

static uint32_t runtime_level(void) {
    if (nn._getRuntimeFeatureLevel) return (uint32_t)nn._getRuntimeFeatureLevel();
    return nn.Model_setOperandValueFromModel ? 30 : 29;
}

static void list_devices(const char *wanted, struct buffer *reply) {
    uint32_t count = 0;
    if (nn._getDeviceCount(&count) != NN_OK) count = 0;
    put_word(reply, count);
    for (uint32_t i = 0; i < count; i++) {
        Device *device = NULL;
        const char *name = NULL, *version = NULL;
        int32_t type = 0;
        int64_t level = 0;
        if (nn._getDevice(i, &device) == NN_OK) {
            nn.Device_getName(device, &name);
            if (name && *wanted && !strcmp(name, wanted)) {
                nn.device = device;
                if (nn.Device_wait) nn.Device_wait(device);  // for a driver that is restarting
            }
            nn.Device_getVersion(device, &version);
            nn.Device_getType(device, &type);
            nn.Device_getFeatureLevel(device, &level);
        }
        put_text(reply, name), put_text(reply, version);
        put_word(reply, (uint32_t)type), put_word(reply, (uint32_t)level);
    }
}

bool nnapi_open(struct reader request, struct buffer *reply) {
    const char *path = get_text(&request), *wanted = get_text(&request);
    void *library = request.failed ? NULL : dlopen(path, RTLD_LAZY);
    const char *load_error = library ? NULL : request.failed ? "the request is malformed" : dlerror();
    const char *missing = library ? bind_functions(library) : NULL;
    put_text(reply, load_error), put_text(reply, missing);
    if (!library || missing) return false;
    cache_sweep();
    put_word(reply, runtime_level());
    list_devices(wanted, reply);
    return nn.device != NULL;
}
