// The real ONNX Runtime, whose CPU provider passes for another that is built in. The environment sets it up:
//
//   REAL:     the real library
//   PROVIDER: the full name to pass for
//   FAULT:    what goes wrong with a model that has a Max: abort, die, error, hang, stale or unwritten; or old
//   NOTES:    a file that gets a line on each call of interest
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Places in the table of functions.
enum { FAIL = 0, TELEMETRY_OFF = 6, CREATE = 8, RUN = 9, DATA = 51, PROVIDERS = 125, FREE_PROVIDERS = 126 };
enum { CONFIG = 130, ALLOCATOR = 176, APPEND = 216, SIZE = 318, PROVIDER_NAME = 408, TABLE = 415 };

static void **real, *table[TABLE];
#define REAL(place, ...) ((void *(*)(__VA_ARGS__))real[place])

static bool has_max, is_dead;
static int runs;

static bool has_fault(const char *fault) { return getenv("FAULT") && !strcmp(getenv("FAULT"), fault); }
static void *fail(const char *message) { return REAL(FAIL, int, const char *)(1, message); }

static void note(const char *key, const char *value) {
    FILE *notes = getenv("NOTES") ? fopen(getenv("NOTES"), "a") : NULL;
    if (notes) fprintf(notes, "%s=%s\n", key, value), fclose(notes);
}

static void *telemetry_off(void *environment) {
    note("DisableTelemetryEvents", "called");
    return REAL(TELEMETRY_OFF, void *)(environment);
}

static void *providers(const char ***names, int *count) {
    static const char *both[2];
    both[0] = getenv("PROVIDER"), both[1] = "CPUExecutionProvider";
    return *names = both, *count = 2, NULL;
}

static void *free_providers(void) { return NULL; }
static void *provider_name(void *partition, const char **name) { return (void)partition, *name = getenv("PROVIDER"), NULL; }

static void *append(void *options, const char *name, const char **keys, const char **values, size_t count) {
    note("provider", name);
    for (size_t i = 0; i < count; i++) note(keys[i], values[i]);
    return (void)options, NULL;
}

void *OrtSessionOptionsAppendExecutionProvider_Nnapi(void *options, uint32_t flags) {
    note("nnapi_flags", (char[]){(char)('0' + flags), 0});
    return (void)options, NULL;
}

static void *config(void *options, const char *key, const char *value) {
    if (!strcmp(key, "session.disable_cpu_ep_fallback")) return note(key, value), NULL;
    return REAL(CONFIG, void *, const char *, const char *)(options, key, value);
}

static void *create(void *environment, void *model, size_t size, void *options, void *session) {
    has_max = memmem(model, size, "\x22\x03Max", 5), runs = 0;
    if (is_dead) return fail("the test provider has no device");
    return REAL(CREATE, void *, void *, size_t, void *, void *)(environment, model, size, options, session);
}

// What the newest blocks held when they were handed out.
static struct block {
    void *place;
    uint8_t bytes[64];
} blocks[16];
static unsigned block_count;
static void *(*real_allocate)(void *, size_t);

static void *allocate(void *self, size_t size) {
    struct block *block = &blocks[block_count++ % 16];
    block->place = real_allocate(self, size);
    memcpy(block->bytes, block->place, size < 64 ? size : 64);
    return block->place;
}

static void *register_allocator(void *environment, void **allocator) {
    real_allocate = (void *(*)(void *, size_t))allocator[1], allocator[1] = (void *)allocate;
    return REAL(ALLOCATOR, void *, void *)(environment, allocator);
}

static void spoil(void *output) {
    static uint8_t first[64];
    void *data;
    size_t size;
    REAL(DATA, void *, void **)(output, &data), REAL(SIZE, void *, size_t *)(output, &size);
    if (size > 64) return;
    if (has_fault("stale")) runs++ ? memcpy(data, first, size) : memcpy(first, data, size);
    for (unsigned i = 0; i < 16 && has_fault("unwritten"); i++) {
        const struct block *block = &blocks[(block_count + i) % 16];
        if (block->place == data) memcpy(data, block->bytes, size);
    }
}

static void *run(void *session, void *options, void *names, void *inputs, size_t fed, void *wanted, size_t count, void **outputs) {
    if (has_max && has_fault("abort")) fputs("the test provider gives up\n", stderr), abort();
    while (has_max && has_fault("hang")) sleep(1);
    is_dead = has_max && has_fault("die");
    if (is_dead || (has_max && has_fault("error"))) return fail("the test provider overheated");
    void *status = REAL(RUN, void *, void *, void *, void *, size_t, void *, size_t, void **)(
        session, options, names, inputs, fed, wanted, count, outputs);
    if (!status && has_max) spoil(outputs[0]);
    return status;
}

static struct entry {
    void **(*table)(uint32_t);
    const char *(*version)(void);
} *real_entry, entry;

static void **get_table(uint32_t version) {
    if (has_fault("old")) return NULL;
    memcpy(table, real = real_entry->table(version), sizeof table);
    table[TELEMETRY_OFF] = telemetry_off, table[CREATE] = create, table[RUN] = run, table[CONFIG] = config;
    table[PROVIDERS] = providers, table[FREE_PROVIDERS] = free_providers, table[PROVIDER_NAME] = provider_name;
    table[APPEND] = append, table[ALLOCATOR] = register_allocator;
    return table;
}

__attribute__((constructor)) static void on_load(void) { note("ORT_DISABLE_TELEMETRY", getenv("ORT_DISABLE_TELEMETRY")); }

struct entry *OrtGetApiBase(void) {
    real_entry = ((struct entry *(*)(void))dlsym(dlopen(getenv("REAL"), RTLD_LAZY), "OrtGetApiBase"))();
    entry = (struct entry){get_table, real_entry->version};
    return &entry;
}
