// The process that loads the runtime, and that a driver may take down with it.
#include "worker.h"

#include "engines.h"

static const struct engine {
    const char *name;
    engine_open *open;
    engine_run *run;
} engines[] = {
    {"nnapi", nnapi_open, nnapi_run},
    {"tflite", tflite_open, tflite_run},
    {"litert", litert_open, litert_run},
    {"onnxruntime", onnx_open, onnx_run},
};
static const struct engine *engine;

static int supervisor;
static uint32_t request_id;
static struct buffer outgoing;

static void answer(enum kind kind, const void *payload, size_t size) {
    put_frame(&outgoing, kind, request_id, payload, size);
    if (!flush(supervisor, &outgoing)) _exit(0);
}

void announce(enum phase phase) {
    uint32_t word = phase;
    answer(KIND_PHASE, &word, sizeof word);
}

// Every request starts with its two deadlines, which only the supervisor needs.
static struct reader arguments(const struct buffer *request) {
    struct reader payload = frame_payload(request);
    get_word(&payload), get_word(&payload);
    return payload;
}

static bool open_engine(struct reader request, struct buffer *reply) {
    const char *name = get_text(&request);
    for (engine = engines; engine < engines + sizeof engines / sizeof *engines; engine++) {
        if (!strcmp(name, engine->name)) return engine->open(request, reply);
    }
    put_text(reply, request.failed ? "the request is malformed" : "the runner has no such engine");
    return false;
}

int serve(int link) {
    struct buffer request = {0}, canary = {0}, reply = {0};
    const char *problem = NULL;
    supervisor = link;
    while (read_frame(link, &request, &problem)) {
        struct header header = frame_header(&request);
        request_id = header.id;
        reply.size = 0;
        bool usable;
        if (header.kind == KIND_OPEN) {
            usable = open_engine(arguments(&request), &reply);
        } else {
            bool has_canary = header.kind == KIND_JOB && canary.size;
            struct reader known_good = has_canary ? arguments(&canary) : (struct reader){0};
            usable = engine->run(arguments(&request), has_canary ? &known_good : NULL, &reply);
        }
        if (header.kind == KIND_CANARY) {
            canary.size = 0;
            put_bytes(&canary, request.data, request.size);
        }
        answer(usable ? KIND_REPLY : KIND_LAST_REPLY, reply.data, reply.size);
        if (!usable) _exit(0);
    }
    buffer_free(&request), buffer_free(&canary), buffer_free(&reply);
    return problem ? 2 : 0;
}
