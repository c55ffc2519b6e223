// The process that loads the runtime, and that a driver may take down with it.
#include "worker.h"

#include "nnapi.h"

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
            usable = nnapi_open(arguments(&request), &reply);
        } else {
            bool has_canary = header.kind == KIND_JOB && canary.size;
            struct reader known_good = has_canary ? arguments(&canary) : (struct reader){0};
            usable = nnapi_run(arguments(&request), has_canary ? &known_good : NULL, &reply);
        }
        if (header.kind == KIND_CANARY) {
            canary.size = 0;
            put_bytes(&canary, request.data, request.size);
        }
        answer(usable ? KIND_REPLY : KIND_LAST_REPLY, reply.data, reply.size);
    }
    buffer_free(&request), buffer_free(&canary), buffer_free(&reply);
    return problem ? 2 : 0;
}
