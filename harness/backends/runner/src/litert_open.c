// Loads LiteRT, if its version is the known one, and makes an environment with one accelerator.
#include "litert.h"

struct litert lrt;

enum { TAG_COMPILER_PLUGINS = 0, TAG_DISPATCH = 1, TAG_ACCELERATOR_LIBRARIES = 22, TAG_HARDWARE = 24 };
enum { ANY_NUMBER = 2, ANY_TEXT = 8 };
enum { FOLDERS = 3 };

static struct {
    struct buffer request;  // a copy of OPEN, which the rest points into
    const char *library, *version;
    struct reader options, folders;
} wanted;

static bool read_request(struct reader request) {
    put_bytes(&wanted.request, request.at, request.left);
    request.at = wanted.request.data;
    wanted.library = get_text(&request), wanted.version = get_text(&request);
    lrt.hardware = (int)get_word(&request);
    wanted.options = request;
    for (uint32_t left = get_count(&request); left; left--) get_text(&request), get_text(&request);
    wanted.folders = request;
    for (int i = 0; i < FOLDERS; i++) get_text(&request);
    return !request.failed;
}

// Empty for the releases that cannot say. This is the only call that is safe in all of the others.
static const char *abi_version(void *library) {
    int (*ask)(const char **);
    const char *version = NULL;
    *(void **)&ask = dlsym(library, "LiteRtGetRuntimeAbiVersion");
    return ask && ask(&version) == LRT_OK && version ? version : "";
}

static bool is_known(const char *version) {
    size_t size = strlen(wanted.version);
    return size && strlen(version) >= size && !memcmp(version, wanted.version, size);
}

static bool bind_functions(void *library) {
    const char *missing = NULL;
#define X(result, name, parameters) \
    if (!(*(void **)&lrt.name = dlsym(library, "LiteRt" #name))) missing = "LiteRt" #name;
    LRT_FUNCTIONS(X)
#undef X
    if (missing) snprintf(lrt.failure, sizeof lrt.failure, "the library lacks %s", missing);
    return !missing;
}

static bool create_environment(void) {
    static const int32_t tags[FOLDERS] = {TAG_ACCELERATOR_LIBRARIES, TAG_DISPATCH, TAG_COMPILER_PLUGINS};
    struct lrt_setting settings[1 + FOLDERS] = {{TAG_HARDWARE, {ANY_NUMBER, {.number = lrt.hardware}}}};
    int count = 1;
    for (int i = 0; i < FOLDERS; i++) {
        const char *folder = get_text(&wanted.folders);
        if (*folder) settings[count++] = (struct lrt_setting){tags[i], {ANY_TEXT, {.text = folder}}};
    }
    return LRT_TRY(CreateEnvironment, count, settings, &lrt.environment);
}

static bool list_accelerators(struct buffer *listing) {
    size_t count = 0;
    if (!LRT_TRY(GetNumAccelerators, lrt.environment, &count)) return false;
    put_word(listing, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        LrtAccelerator *accelerator = NULL;
        const char *name = NULL;
        int hardware = 0;
        if (!LRT_TRY(GetAccelerator, lrt.environment, i, &accelerator) || !LRT_TRY(GetAcceleratorName, accelerator, &name) ||
            !LRT_TRY(GetAcceleratorHardwareSupport, accelerator, &hardware)) {
            return false;
        }
        put_text(listing, name), put_word(listing, (uint32_t)hardware);
    }
    return true;
}

bool lrt_options_create(LrtOptions **options, int hardware) {
    if (!LRT_TRY(CreateOptions, options) || !LRT_TRY(SetOptionsHardwareAccelerators, *options, hardware)) return false;
    struct reader groups = wanted.options;
    for (uint32_t left = get_count(&groups); left; left--) {
        const char *name = get_text(&groups), *toml = get_text(&groups);
        void *group = NULL;
        if (!LRT_TRY(CreateOpaqueOptions, name, toml, lrt_keep, &group) || !LRT_TRY(AddOpaqueOptions, *options, group)) return false;
    }
    return true;
}

bool litert_open(struct reader request, struct buffer *reply) {
    bool well_formed = read_request(request);
#ifndef __ANDROID__
    // Lavapipe's compiled shaders look for libm among the program's own symbols, and crash if it is not there.
    dlopen("libm.so.6", RTLD_LAZY | RTLD_GLOBAL);
#endif
    void *library = well_formed ? dlopen(wanted.library, RTLD_LAZY) : NULL;
    put_text(reply, library ? NULL : well_formed ? dlerror() : "the request is malformed");
    if (!library) return false;
    const char *version = abi_version(library);
    put_text(reply, version);
    if (!is_known(version)) return false;

    struct buffer listing = {0};
    bool usable = bind_functions(library) && create_environment() && list_accelerators(&listing) && lrt_observer_register();
    put_text(reply, lrt.failure), put_bytes(reply, listing.data, listing.size);
    buffer_free(&listing);
    return usable;
}
