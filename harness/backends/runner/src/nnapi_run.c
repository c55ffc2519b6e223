// Takes one job through its phases, for the chosen device alone, and reports where it stopped.
#include "nnapi.h"
#include "worker.h"

enum ending { END_COMPUTED, END_DECLINED, END_FAILED, END_DRIVER_DEAD, END_MALFORMED, END_NOT_CACHED };

struct run {
    struct reader job;
    struct failure failure;
    enum phase phase;
    struct models models;
    struct buffer supported;  // a bool for each operation of the main graph
    struct plan plan;
    Compilation *compilation;
    uint32_t compile_us;
    struct rounds rounds;
};

static void enter(struct run *run, enum phase phase) { announce(run->phase = phase); }

static Model *main_model(const struct run *run) { return run->models.graphs[run->models.count - 1]; }

static bool is_supported(struct run *run) {
    size_t count = run->models.main_operations;
    uint8_t *flags = memset(buffer_reserve(&run->supported, count), 0, count);
    if (!NN_TRY(&run->failure, Model_getSupportedOperationsForDevices, main_model(run), &nn.device, 1, (bool *)flags)) return false;
    run->supported.size = count;
    for (size_t i = 0; i < count; i++) {
        if (!flags[i]) return false;
    }
    return true;
}

static bool compile(struct run *run, const char *cache_folder) {
    struct failure *failure = &run->failure;
    uint64_t start = now_us();
    // Unlike Compilation_create, this never falls back to the CPU.
    bool compiled = NN_TRY(failure, Compilation_createForDevices, main_model(run), &nn.device, 1, &run->compilation) &&
                    (!cache_folder || NN_TRY(failure, Compilation_setCaching, run->compilation, cache_folder, run->plan.token.at)) &&
                    NN_TRY(failure, Compilation_finish, run->compilation);
    run->compile_us = (uint32_t)(now_us() - start);
    return compiled;
}

// Keeps the second compilation. The runtime makes cache files only for a driver that asks for them,
// so without any, false is returned and no failure.
static bool compile_from_cache(struct run *run) {
    struct cache cache;
    if (!cache_create(&cache, &run->failure)) return false;
    if (compile(run, cache.path)) {
        Compilation *first = run->compilation;
        run->compilation = NULL;
        compile(run, cache.path);
        nn.Compilation_free(first);
    }
    // A driver is given descriptors, never paths, so the files can go before anything else may crash.
    return cache_remove(&cache) && !run->failure.code;
}

static enum ending attempt(struct run *run) {
    if (!models_build(&run->models, &run->job, &run->failure) || !plan_read(&run->plan, &run->job)) return END_FAILED;
    enter(run, PHASE_SUPPORT);
    if (!is_supported(run)) return run->failure.code ? END_FAILED : END_DECLINED;
    enter(run, PHASE_COMPILE);
    bool compiled = run->plan.mode == MODE_CACHED ? compile_from_cache(run) : compile(run, NULL);
    if (!compiled) return run->failure.code ? END_FAILED : END_NOT_CACHED;
    enter(run, PHASE_EXECUTE);
    return plan_execute(&run->plan, run->compilation, &run->rounds, &run->failure) ? END_COMPUTED : END_FAILED;
}

static void release(struct run *run) {
    if (run->compilation) nn.Compilation_free(run->compilation);
    models_free(&run->models);
    buffer_free(&run->supported), buffer_free(&run->rounds.outputs);
}

// A dead driver looks like one that supports nothing. Asking at once leaves it no time to restart.
static bool is_alive(const struct reader *canary) {
    struct run probe = {.job = *canary};
    bool alive = models_build(&probe.models, &probe.job, &probe.failure) && is_supported(&probe);
    release(&probe);
    return alive;
}

bool nnapi_run(struct reader job, const struct reader *canary, struct buffer *reply) {
    struct run run = {.job = job};
    enum ending ending = attempt(&run);
    if (run.job.failed) {
        ending = END_MALFORMED;
    } else if (ending != END_COMPUTED && run.phase != PHASE_BUILD) {
        if (run.failure.code == NN_DEAD_OBJECT || (canary && !is_alive(canary))) ending = END_DRIVER_DEAD;
    }
    put_word(reply, ending), put_word(reply, run.phase);
    put_word(reply, (uint32_t)run.failure.code), put_text(reply, run.failure.call);
    put_word(reply, run.compile_us), put_word(reply, run.rounds.first_us);
    put_blob(reply, run.supported.data, run.supported.size);
    put_word(reply, run.rounds.count), put_bytes(reply, run.rounds.outputs.data, run.rounds.outputs.size);
    release(&run);
    return ending != END_DRIVER_DEAD;
}
