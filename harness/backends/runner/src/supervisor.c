// Relays requests from the host to a worker, and answers for the worker when it dies or hangs.
// It never loads a driver library: Binder aborts after fork() in a process that has used it.
#include "wire.h"
#include "worker.h"

enum {
    HOST_IN = 0,
    HOST_OUT = 1,
    LOG_LIMIT = 16384,  // of a worker's stdout and stderr, the end is kept
    // While requests are queued, answers go to the host together, once any of these is reached.
    GATHER_MS = 50,
    GATHER_ANSWERS = 16,
    GATHER_BYTES = 1 << 18,
    EXIT_GRACE_MS = 2000,
    WATCH_MS = 100,     // the longest wait while a request runs, so that a stall shows; and before its phase is told
};

static struct {
    pid_t pid;  // 0 while there is no worker
    int link, output;
} worker;
static struct buffer request, from_worker, to_host, output_tail;
static int64_t last_told;
static int untold_answers;
static const char *marker_prefix = "";
static int (*write_logcat)(int priority, const char *tag, const char *text);

static void mark_logcat(const char *edge, uint32_t id) {
    char line[128];
    snprintf(line, sizeof line, "%s %s/%u", edge, marker_prefix, id);
    if (write_logcat) write_logcat(4 /* info */, "npu-harness", line);
}

static void start_worker(void) {
    int link[2], output[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) || pipe(output)) exit(3);
    pid_t pid = fork();
    if (pid < 0) exit(3);
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        // Drivers print, so the worker keeps no descriptor that leads to the host.
        int nothing = open("/dev/null", O_RDONLY);
        if (nothing < 0 || dup2(nothing, 0) < 0) close(0);
        if (dup2(output[1], 1) < 0 || dup2(output[1], 2) < 0) _exit(3);
        close(link[0]), close(output[0]), close(output[1]), close(nothing);
        exit(serve(link[1]));
    }
    close(link[1]), close(output[1]);
    worker.pid = pid, worker.link = link[0], worker.output = output[0];
    from_worker.size = 0;
}

static void collect_output(void) {
    struct pollfd ready = {worker.output, POLLIN, 0};
    // Bounded, so that a driver that prints for ever still meets its deadline.
    for (int turn = 0; turn < 16 && worker.output >= 0 && poll(&ready, 1, 0) > 0; turn++) {
        ssize_t got = read(worker.output, buffer_reserve(&output_tail, LOG_LIMIT), LOG_LIMIT);
        if (got <= 0) {
            close(worker.output);
            worker.output = -1;
        } else if ((output_tail.size += (size_t)got) > LOG_LIMIT) {
            memmove(output_tail.data, output_tail.data + output_tail.size - LOG_LIMIT, LOG_LIMIT);
            output_tail.size = LOG_LIMIT;
        }
    }
}

static bool reaped_within(int milliseconds, int *status) {
    for (int64_t end = now_ms() + milliseconds; !waitpid(worker.pid, status, WNOHANG); poll(NULL, 0, 1)) {
        collect_output();
        if (now_ms() >= end) return false;
    }
    return true;
}

// Returns the worker's wait status. One that is stuck inside the kernel is left behind, not waited for.
static int stop_worker(int grace_ms) {
    int status = 0;
    if (!worker.pid) return status;
    close(worker.link);
    if (!reaped_within(grace_ms, &status)) {
        kill(worker.pid, SIGKILL);
        reaped_within(EXIT_GRACE_MS, &status);
    }
    collect_output();
    if (worker.output >= 0) close(worker.output);
    worker.pid = 0;
    return status;
}

static _Noreturn void leave(int status) {
    stop_worker(0);
    exit(status);
}

static void tell_host(void) {
    if (!to_host.size) return;
    if (!flush(HOST_OUT, &to_host)) leave(0);
    last_told = now_ms(), untold_answers = 0;
}

static bool is_time_to_tell(void) {
    return now_ms() - last_told >= GATHER_MS || untold_answers >= GATHER_ANSWERS || to_host.size >= GATHER_BYTES;
}

static bool has_request(void) {
    struct pollfd ready = {HOST_IN, POLLIN, 0};
    return poll(&ready, 1, 0) > 0 && ready.revents == POLLIN;
}

static void close_request(uint32_t id) {
    mark_logcat("end", id);
    if (output_tail.size) put_frame(&to_host, KIND_LOG, id, output_tail.data, output_tail.size);
    output_tail.size = 0;
}

static void answer_for_worker(enum kind kind, uint32_t id, uint32_t phase) {
    uint32_t payload[] = {phase, (uint32_t)stop_worker(kind == KIND_DIED ? EXIT_GRACE_MS : 0)};
    close_request(id);
    put_frame(&to_host, kind, id, payload, sizeof payload);
}

enum progress { WAITING, ANSWERED, BROKEN };

// Passes on the worker's reply once it is whole, and notes the phase that it last announced.
static enum progress relay_frames(uint32_t id, uint32_t *phase) {
    while (from_worker.size >= sizeof(struct header)) {
        struct header header = frame_header(&from_worker);
        if (header_problem(&header) || header.id != id) return BROKEN;
        size_t size = sizeof header + header.length;
        if (from_worker.size < size) break;
        if (header.kind == KIND_PHASE) {
            struct reader payload = frame_payload(&from_worker);
            *phase = get_word(&payload);
        } else {
            collect_output();
            if (header.kind == KIND_LAST_REPLY) stop_worker(0);
            close_request(id);
            put_bytes(&to_host, from_worker.data, size);
        }
        memmove(from_worker.data, from_worker.data + size, from_worker.size -= size);
        if (header.kind != KIND_PHASE) return ANSWERED;
    }
    return WAITING;
}

static enum progress hear_worker(uint32_t id, uint32_t *phase) {
    enum { STEP = 1 << 18 };
    ssize_t got = read(worker.link, buffer_reserve(&from_worker, STEP), STEP);
    if (got <= 0) return got < 0 && errno == EINTR ? WAITING : BROKEN;
    from_worker.size += (size_t)got;
    return relay_frames(id, phase);
}

static void supervise(uint32_t id) {
    struct reader payload = frame_payload(&request);
    uint32_t compile_ms = get_word(&payload), execute_ms = get_word(&payload), phase = PHASE_BUILD;
    uint32_t phase_told = UINT32_MAX;
    int64_t started = now_ms(), last_turn = started, deadline = started + compile_ms;
    size_t sent = 0;
    mark_logcat("begin", id);

    for (enum progress progress = WAITING; progress != ANSWERED;) {
        // A stuck link blocks the supervisor, and a suspend stops it. That time is not the driver's.
        int64_t now = now_ms(), away = now - last_turn;
        if (away > 2 * WATCH_MS) deadline += away - WATCH_MS;
        last_turn = now;
        int64_t left = deadline - now, patience = to_host.size ? GATHER_MS : WATCH_MS;
        if (progress == BROKEN || left <= 0) {
            answer_for_worker(progress == BROKEN ? KIND_DIED : KIND_DEADLINE, id, phase);
            break;
        }
        struct pollfd fds[] = {
            {worker.link, (short)(sent < request.size ? POLLIN | POLLOUT : POLLIN), 0},
            {worker.output, POLLIN, 0},
            {HOST_OUT, 0, 0},
        };
        poll(fds, 3, (int)(left < patience ? left : patience));
        if (fds[2].revents) leave(0);  // the host is gone
        if (fds[1].revents) collect_output();
        if (fds[0].revents & POLLOUT) {
            ssize_t wrote = send(worker.link, request.data + sent, request.size - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
            if (wrote > 0) sent += (size_t)wrote;
        }
        if (fds[0].revents & ~POLLOUT) {
            uint32_t before = phase;
            progress = hear_worker(id, &phase);
            if (phase == PHASE_EXECUTE && before != phase) deadline = now_ms() + execute_ms;
        }
        if (progress != WAITING) continue;
        if (phase != phase_told && now_ms() - started >= WATCH_MS) {
            phase_told = phase;
            put_frame(&to_host, KIND_PHASE, id, &phase, sizeof phase);
        }
        if (is_time_to_tell()) tell_host();
    }
    untold_answers++;
    if (!worker.pid || is_time_to_tell() || !has_request()) tell_host();
}

int main(int argc, char **argv) {
    if (argc > 1) marker_prefix = argv[1];
    void *liblog = dlopen("liblog.so", RTLD_LAZY);
    if (liblog) *(void **)&write_logcat = dlsym(liblog, "__android_log_write");

    const char *problem = NULL;
    while (read_frame(HOST_IN, &request, &problem)) {
        struct header header = frame_header(&request);
        if (header.kind < KIND_OPEN || header.kind > KIND_CANARY || header.length < 8) {
            problem = "a frame is not a request";
            break;
        }
        if (header.kind == KIND_OPEN) {
            tell_host();
            stop_worker(0);
            start_worker();
        }
        // Requests that were queued behind a crash are dropped; the host sends them again after its canary.
        if (worker.pid) supervise(header.id);
    }
    if (problem) {
        put_frame(&to_host, KIND_FATAL, 0, problem, strlen(problem));
        tell_host();
        leave(2);
    }
    tell_host();
    int status = stop_worker(EXIT_GRACE_MS);
    if (status) flush(2, &output_tail);
    return status ? 1 : 0;
}
