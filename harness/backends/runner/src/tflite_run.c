// Takes one model through TFLite. It is invoked only if the delegate took all of it.
#include "poison.h"
#include "tflite.h"
#include "worker.h"

enum ending { END_COMPUTED, END_ON_CPU, END_FAILED, END_NO_DELEGATE, END_TOO_LARGE, END_MALFORMED };
enum cause { CAUSE_UNKNOWN, CAUSE_DRIVER, CAUSE_DELEGATE };

struct run {
    struct recipe recipe;
    struct words poisons;
    struct reader inputs;
    enum phase phase;
    struct plan plan;
    struct buffer untouched;  // a bool for each output
    struct buffer outputs;    // as the reply has them
    uint32_t compile_us, execute_us;
};

static void enter(struct run *run, enum phase phase) { announce(run->phase = phase); }

static struct recipe read_recipe(struct reader *job) {
    struct recipe recipe = {.relaxed = get_word(job)};
    recipe.model = get_blob(job);
    if (!recipe.model.size) job->failed = true;
    return recipe;
}

static bool read_job(struct run *run, struct reader job) {
    run->recipe = read_recipe(&job);
    run->poisons = get_words(&job);
    run->inputs = job;
    for (uint32_t left = get_count(&job); left; left--) get_blob(&job);
    return !job.failed;
}

static uint32_t output_count(const struct run *run) {
    return (uint32_t)tfl.InterpreterGetOutputTensorCount(run->plan.interpreter);
}

static TflTensor *output(const struct run *run, uint32_t index) {
    return tfl.InterpreterGetOutputTensor(run->plan.interpreter, (int32_t)index);
}

// A tensor whose shape is known only at run time has no memory before then.
static size_t size_of(const TflTensor *tensor) { return tfl.TensorData(tensor) ? tfl.TensorByteSize(tensor) : 0; }

static bool feed(const struct run *run) {
    struct reader inputs = run->inputs;
    uint32_t count = get_count(&inputs);
    if (count != (uint32_t)tfl.InterpreterGetInputTensorCount(run->plan.interpreter)) return false;
    for (uint32_t i = 0; i < count; i++) {
        TflTensor *tensor = tfl.InterpreterGetInputTensor(run->plan.interpreter, (int32_t)i);
        struct blob value = get_blob(&inputs);
        if (value.size != size_of(tensor)) return false;
        if (value.size) memcpy(tfl.TensorData(tensor), value.at, value.size);
    }
    return true;
}

static enum ending invoke(struct run *run, uint32_t turn) {
    // TFLite's own kernels write some outputs once, as they are prepared, so those are left alone.
    bool poisoned = delegate_kind != DELEGATE_NONE;
    for (uint32_t i = 0; i < output_count(run) && poisoned; i++) {
        poison_fill(tfl.TensorData(output(run, i)), size_of(output(run, i)), run->poisons.at[2 * i + turn]);
    }
    if (!feed(run)) return END_MALFORMED;
    uint64_t start = now_us();
    if (tfl.InterpreterInvoke(run->plan.interpreter) != TFL_OK) return END_FAILED;
    if (!turn) run->execute_us = (uint32_t)(now_us() - start);
    for (uint32_t i = 0; i < output_count(run); i++) {
        size_t size = size_of(output(run, i));
        run->untouched.data[i] &= poisoned && size && is_poison(tfl.TensorData(output(run, i)), size, run->poisons.at[2 * i + turn]);
    }
    return END_COMPUTED;
}

static bool keep_outputs(struct run *run) {
    for (uint32_t i = 0; i < output_count(run); i++) {
        const TflTensor *tensor = output(run, i);
        if (size_of(tensor) + (uint64_t)run->outputs.size > WIRE_MAX_PAYLOAD / 2) return false;
        put_word(&run->outputs, (uint32_t)tfl.TensorType(tensor));
        int32_t rank = tfl.TensorNumDims(tensor);
        put_word(&run->outputs, rank > 0 ? (uint32_t)rank : 0);
        for (int32_t axis = 0; axis < rank; axis++) put_word(&run->outputs, (uint32_t)tfl.TensorDim(tensor, axis));
        put_blob(&run->outputs, tfl.TensorData(tensor), size_of(tensor));
    }
    return true;
}

// A small output can equal its poison by chance, so a second run, with another poison, settles it.
// The values are those of the first run, because a run changes a recurrent model's state.
static enum ending execute(struct run *run) {
    uint32_t count = output_count(run);
    if (run->poisons.count != 2 * (uint64_t)count) return END_MALFORMED;
    memset(buffer_reserve(&run->untouched, count), true, run->untouched.size = count);
    enum ending ending = invoke(run, 0);
    if (ending != END_COMPUTED) return ending;
    if (!keep_outputs(run)) return END_TOO_LARGE;
    for (uint32_t i = 0; i < count; i++) {
        if (run->untouched.data[i]) return invoke(run, 1);
    }
    return END_COMPUTED;
}

static enum ending attempt(struct run *run) {
    enter(run, PHASE_COMPILE);
    uint64_t start = now_us();
    if (!plan_create(&run->plan, run->recipe, NULL)) {
        return run->plan.delegate || delegate_kind == DELEGATE_NONE ? END_FAILED : END_NO_DELEGATE;
    }
    // Allocating applies XNNPACK to whatever is left, so the plan is judged first.
    bool allocated = !run->plan.on_cpu.size && tfl.InterpreterAllocateTensors(run->plan.interpreter) == TFL_OK;
    run->compile_us = (uint32_t)(now_us() - start);
    if (!allocated) return run->plan.on_cpu.size ? END_ON_CPU : END_FAILED;
    enter(run, PHASE_EXECUTE);
    return execute(run);
}

// How much of a model the delegate leaves to the CPU, or SIZE_MAX if it fails.
static size_t left_on_cpu(struct recipe recipe, const char *driver) {
    struct plan plan = {0};
    size_t left = plan_create(&plan, recipe, driver) ? plan.on_cpu.size : SIZE_MAX;
    plan_free(&plan);
    return left;
}

// A dead driver looks like one that supports nothing. Asking at once leaves it no time to restart.
static bool is_alive(struct reader canary) {
    struct recipe recipe = read_recipe(&canary);
    return canary.failed || !left_on_cpu(recipe, NULL);
}

// The NNAPI delegate gives no reason for leaving a node. For NNAPI's CPU it asks no driver, so what it
// leaves there too is what it cannot translate. That plan is never invoked.
static enum cause find_cause(struct recipe recipe, size_t left) {
    size_t anyway = delegate_kind == DELEGATE_NNAPI ? left_on_cpu(recipe, "nnapi-reference") : SIZE_MAX;
    return anyway == SIZE_MAX ? CAUSE_UNKNOWN : anyway < left ? CAUSE_DRIVER : CAUSE_DELEGATE;
}

// TFLite's Linux build leaks two descriptors for each NNAPI partition. Once they ran out, a live driver would
// look dead, so the worker retires at half of the usual limit.
static bool has_descriptors_to_spare(void) {
    int lowest_free = open("/dev/null", O_RDONLY);
    if (lowest_free >= 0) close(lowest_free);
    return lowest_free >= 0 && lowest_free < 512;
}

bool tflite_run(struct reader job, const struct reader *canary, struct buffer *reply) {
    struct run run = {0};
    enum ending ending = read_job(&run, job) ? attempt(&run) : END_MALFORMED;
    // Some delegates admit one instance at a time, so this one goes before another plan is made.
    struct buffer errors = {0}, on_cpu = {0};
    put_bytes(&errors, run.plan.errors.data, run.plan.errors.size), put_bytes(&errors, "", 1);
    put_bytes(&on_cpu, run.plan.on_cpu.data, run.plan.on_cpu.size);
    plan_free(&run.plan);

    bool dead = (ending == END_ON_CPU || ending == END_FAILED) && canary && !is_alive(*canary);
    put_word(reply, ending), put_word(reply, run.phase), put_word(reply, dead);
    put_text(reply, (const char *)errors.data);
    put_word(reply, run.compile_us), put_word(reply, run.execute_us);
    put_word(reply, (uint32_t)(on_cpu.size / 4)), put_bytes(reply, on_cpu.data, on_cpu.size);
    put_word(reply, ending == END_ON_CPU && !dead ? find_cause(run.recipe, on_cpu.size) : CAUSE_UNKNOWN);
    if (ending == END_COMPUTED) {
        put_blob(reply, run.untouched.data, run.untouched.size);
        put_bytes(reply, run.outputs.data, run.outputs.size);
    }
    buffer_free(&errors), buffer_free(&on_cpu), buffer_free(&run.untouched), buffer_free(&run.outputs);
    return !dead && ending != END_NO_DELEGATE && has_descriptors_to_spare();
}
