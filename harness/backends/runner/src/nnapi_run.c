// Takes one job through its phases, for the chosen device alone, and reports where it stopped.
#include "nnapi.h"
#include "poison.h"
#include "worker.h"

enum ending { END_COMPUTED, END_DECLINED, END_FAILED, END_DRIVER_DEAD, END_MALFORMED };
enum { MAX_RANK = 256 };

struct run {
    struct reader job;
    struct failure failure;
    enum phase phase;
    struct models models;
    struct buffer supported;  // a bool for each operation of the main graph
    Compilation *compilation;
    Execution *execution;
    struct words capacities, poisons;
    struct region outputs;
    struct buffer untouched;  // a bool for each output
    uint32_t compile_us, execute_us;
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

static bool compile(struct run *run) {
    uint64_t start = now_us();
    // Unlike Compilation_create, this never falls back to the CPU.
    bool compiled = NN_TRY(&run->failure, Compilation_createForDevices, main_model(run), &nn.device, 1, &run->compilation) &&
                    NN_TRY(&run->failure, Compilation_finish, run->compilation);
    run->compile_us = (uint32_t)(now_us() - start);
    return compiled;
}

// Outputs lie in shared memory. Behind a plain pointer the runtime would hand the driver a fresh,
// zeroed copy, and the poison would never reach it.
static bool allocate_outputs(struct run *run) {
    run->capacities = get_words(&run->job), run->poisons = get_words(&run->job);
    uint64_t total = REGION_ALIGNMENT;
    for (uint32_t i = 0; i < run->capacities.count; i++) {
        if (run->capacities.at[i] > WIRE_MAX_PAYLOAD) run->job.failed = true;
        total += aligned(run->capacities.at[i]);
    }
    if (total > WIRE_MAX_PAYLOAD || run->poisons.count != 2 * run->capacities.count) run->job.failed = true;
    if (run->job.failed) return false;
    memset(buffer_reserve(&run->untouched, run->capacities.count), true, run->capacities.count);
    return region_create(&run->outputs, (size_t)total, &run->failure);
}

static bool compute(struct run *run, struct reader inputs, uint32_t attempt) {
    struct failure *failure = &run->failure;
    if (run->execution) nn.Execution_free(run->execution);
    run->execution = NULL;
    if (!NN_TRY(failure, Execution_create, run->compilation, &run->execution)) return false;

    uint32_t count = get_count(&inputs);
    for (uint32_t i = 0; i < count && !inputs.failed; i++) {
        struct blob value = get_blob(&inputs);
        if (!inputs.failed) (void)NN_TRY(failure, Execution_setInput, run->execution, (int32_t)i, NULL, value.at, value.size);
    }
    if ((run->job.failed = inputs.failed)) return false;
    size_t offset = 0;
    for (uint32_t i = 0; i < run->capacities.count; offset += aligned(run->capacities.at[i++])) {
        size_t size = run->capacities.at[i];
        poison_fill(run->outputs.data + offset, size, run->poisons.at[2 * i + attempt]);
        (void)NN_TRY(failure, Execution_setOutputFromMemory, run->execution, (int32_t)i, NULL, run->outputs.memory, offset, size);
    }
    uint64_t start = now_us();
    bool computed = NN_TRY(failure, Execution_compute, run->execution);
    run->execute_us = (uint32_t)(now_us() - start);
    return computed;
}

static uint32_t output_shape(const struct run *run, uint32_t index, uint32_t shape[MAX_RANK]) {
    uint32_t rank = 0;
    nn.Execution_getOutputOperandRank(run->execution, (int32_t)index, &rank);
    if (rank > MAX_RANK) rank = 0;
    memset(shape, 0, rank * sizeof *shape);
    if (rank) nn.Execution_getOutputOperandDimensions(run->execution, (int32_t)index, shape);
    return rank;
}

static bool any_untouched(struct run *run, uint32_t attempt) {
    bool any = false;
    size_t offset = 0;
    for (uint32_t i = 0; i < run->capacities.count; offset += aligned(run->capacities.at[i++])) {
        uint32_t shape[MAX_RANK], rank = output_shape(run, i, shape);
        uint8_t *untouched = &run->untouched.data[i];
        while (rank) *untouched &= shape[--rank] != 0;
        *untouched &= is_poison(run->outputs.data + offset, run->capacities.at[i], run->poisons.at[2 * i + attempt]);
        any |= *untouched;
    }
    return any;
}

// A small output can equal its poison by chance, so a second run, with another poison, settles it.
static bool execute(struct run *run) {
    if (!allocate_outputs(run) || !compute(run, run->job, 0)) return false;
    if (!any_untouched(run, 0)) return true;
    if (!compute(run, run->job, 1)) return false;
    any_untouched(run, 1);
    return true;
}

static enum ending attempt(struct run *run) {
    if (!models_build(&run->models, &run->job, &run->failure)) return END_FAILED;
    enter(run, PHASE_SUPPORT);
    if (!is_supported(run)) return run->failure.code ? END_FAILED : END_DECLINED;
    enter(run, PHASE_COMPILE);
    if (!compile(run)) return END_FAILED;
    enter(run, PHASE_EXECUTE);
    return execute(run) ? END_COMPUTED : END_FAILED;
}

static void release(struct run *run) {
    if (run->execution) nn.Execution_free(run->execution);
    if (run->compilation) nn.Compilation_free(run->compilation);
    region_free(&run->outputs);
    models_free(&run->models);
    buffer_free(&run->supported), buffer_free(&run->untouched);
}

// A dead driver looks like one that supports nothing. Asking at once leaves it no time to restart.
static bool is_alive(const struct reader *canary) {
    struct run probe = {.job = *canary};
    bool alive = models_build(&probe.models, &probe.job, &probe.failure) && is_supported(&probe);
    release(&probe);
    return alive;
}

static void put_outputs(const struct run *run, bool with_values, struct buffer *reply) {
    size_t offset = 0;
    put_word(reply, run->capacities.count);
    for (uint32_t i = 0; i < run->capacities.count; offset += aligned(run->capacities.at[i++])) {
        uint32_t shape[MAX_RANK], rank = output_shape(run, i, shape);
        put_word(reply, rank), put_bytes(reply, shape, rank * sizeof *shape);
        put_word(reply, with_values && run->untouched.data[i]);
        put_blob(reply, run->outputs.data + offset, with_values ? run->capacities.at[i] : 0);
    }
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
    put_word(reply, run.compile_us), put_word(reply, run.execute_us);
    put_blob(reply, run.supported.data, run.supported.size);
    if (ending == END_COMPUTED || (run.failure.code == NN_INSUFFICIENT_SIZE && run.execution)) {
        put_outputs(&run, ending == END_COMPUTED, reply);
    } else {
        put_word(reply, 0);
    }
    release(&run);
    return ending != END_DRIVER_DEAD;
}
