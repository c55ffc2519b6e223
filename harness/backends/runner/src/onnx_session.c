// Makes a session as the host asks, and reads back which provider got each node.
#include "onnx.h"

static struct reader skip_pairs(struct reader *from) {
    struct reader pairs = *from;
    for (uint32_t left = get_count(from); left; left--) get_text(from), get_text(from);
    return pairs;
}

void recipe_read(struct recipe *recipe, struct reader *from) {
    recipe->provider = get_text(from), recipe->device = get_word(from);
    recipe->function = get_text(from), recipe->flags = get_word(from);
    recipe->options = skip_pairs(from);
    recipe->config = skip_pairs(from);
    recipe->extents = *from;
    for (uint32_t left = get_count(from); left; left--) get_text(from), get_word(from);
    recipe->retry_after = get_text(from);
    recipe->retry_config = skip_pairs(from);
    recipe->saves_graph = get_word(from);
    if (recipe->device > ort.device_count) from->failed = true;
}

static bool add_by_function(OrtOptions *settings, const struct recipe *recipe) {
    OrtStatus *(*add)(OrtOptions *, uint32_t);
    *(void **)&add = dlsym(ort.library, recipe->function);
    return add ? ort_check(add(settings, recipe->flags)) : ort_fail(dlerror());
}

static bool add_provider(OrtOptions *settings, const struct recipe *recipe) {
    if (!strcmp(recipe->provider, "CPUExecutionProvider")) return true;  // every session has it
    if (*recipe->function) return add_by_function(settings, recipe);
    struct reader pairs = recipe->options;
    uint32_t count = get_count(&pairs);
    struct buffer room = {0};
    const char **keys = (void *)buffer_reserve(&room, 2 * (size_t)count * sizeof *keys), **values = keys + count;
    for (uint32_t i = 0; i < count; i++) keys[i] = get_text(&pairs), values[i] = get_text(&pairs);
    bool added = recipe->device ? ORT_TRY(SessionOptionsAppendExecutionProvider_V2, settings, ort.environment,
                                          &ort.devices[recipe->device - 1], 1, keys, values, count)
                                : ORT_TRY(SessionOptionsAppendExecutionProvider, settings, recipe->provider, keys, values, count);
    buffer_free(&room);
    return added;
}

static bool configure(OrtOptions *settings, struct reader config, struct reader extents) {
    // The first leaves parallelism to the lanes. The second brings in the allocator that poisons.
    bool ok = ORT_TRY(SetIntraOpNumThreads, settings, 1) && ORT_TRY(AddSessionConfigEntry, settings, "session.use_env_allocators", "1");
    for (uint32_t left = get_count(&config); ok && left; left--) {
        const char *key = get_text(&config);
        ok = ORT_TRY(AddSessionConfigEntry, settings, key, get_text(&config));
    }
    for (uint32_t left = get_count(&extents); ok && left; left--) {
        const char *name = get_text(&extents);
        ok = ORT_TRY(AddFreeDimensionOverrideByName, settings, name, get_word(&extents));
    }
    return ok;
}

// ONNX Runtime saves only to a path, and a file with no name cannot outlive a crash. -1 if the system forbids it.
static int nameless_file(char *path, size_t size) {
    int fd = (int)syscall(SYS_memfd_create, "npu-harness", 0);
    snprintf(path, size, "/proc/self/fd/%d", fd);
    if (fd < 0 || !access(path, W_OK)) return fd;
    return close(fd), -1;
}

static void read_graph(int fd, struct buffer *graph) {
    enum { STEP = 1 << 16 };
    for (ssize_t got; (got = read(fd, buffer_reserve(graph, STEP), STEP)) > 0;) {
        if ((graph->size += (size_t)got) > WIRE_MAX_PAYLOAD / 4) {
            buffer_free(graph);  // the outputs need the room more
            return;
        }
    }
}

static bool try_config(struct session *session, const struct recipe *recipe, struct reader config, struct blob model) {
    OrtOptions *settings = NULL;
    char path[32];
    int saved = recipe->saves_graph ? nameless_file(path, sizeof path) : -1;
    bool created = ORT_TRY(CreateSessionOptions, &settings) && configure(settings, config, recipe->extents) &&
                   (saved < 0 || ORT_TRY(SetOptimizedModelFilePath, settings, path)) && add_provider(settings, recipe) &&
                   ORT_TRY(CreateSessionFromArray, ort.environment, model.at, model.size, settings, &session->handle);
    if (settings) ort.ReleaseSessionOptions(settings);
    if (created && saved >= 0) read_graph(saved, &session->graph);
    if (saved >= 0) close(saved);
    return created;
}

static bool read_partition(struct session *session, OrtPartition *partition, const char *wanted) {
    const char *provider = NULL, *name = NULL, *type = NULL;
    OrtNode **nodes = NULL;
    size_t count = 0;
    if (!ORT_TRY(EpAssignedSubgraph_GetEpName, partition, &provider) || !ORT_TRY(EpAssignedSubgraph_GetNodes, partition, &nodes, &count)) {
        return false;
    }
    session->partitions_elsewhere += strcmp(provider, wanted) != 0;
    put_text(&session->partitions, provider), put_word(&session->partitions, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        if (!ORT_TRY(EpAssignedNode_GetName, nodes[i], &name) || !ORT_TRY(EpAssignedNode_GetOperatorType, nodes[i], &type)) return false;
        put_text(&session->partitions, name), put_text(&session->partitions, type);
    }
    return true;
}

static bool read_partitions(struct session *session, const char *wanted) {
    OrtPartition **partitions = NULL;
    size_t count = 0;
    bool ok = ORT_TRY(Session_GetEpGraphAssignmentInfo, session->handle, &partitions, &count);
    for (size_t i = 0; ok && i < count; i++) ok = read_partition(session, partitions[i], wanted);
    if (ok) session->partition_count = (uint32_t)count;
    else session->partitions.size = 0;
    return ok;
}

static bool failure_says(const char *words) {
    size_t size = strlen(words);
    for (const char *at = (const char *)ort.failure.data; size && *at; at++) {
        if (!strncmp(at, words, size)) return true;
    }
    return false;
}

bool session_create(struct session *session, const struct recipe *recipe, struct blob model) {
    if (!try_config(session, recipe, recipe->config, model)) {
        session->retried = failure_says(recipe->retry_after);
        if (!session->retried || !try_config(session, recipe, recipe->retry_config, model)) return false;
    }
    return session->is_ready = read_partitions(session, recipe->provider);
}

void session_free(struct session *session) {
    if (session->handle) ort.ReleaseSession(session->handle);
    buffer_free(&session->partitions), buffer_free(&session->graph);
}
