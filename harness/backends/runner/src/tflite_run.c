// Takes one model through TFLite. It is invoked only if the delegate took all of it, or the job allows the CPU.
#include "model_run.h"
#include "tflite.h"

struct run {
    struct model_run base;
    struct plan plan;
};

static struct recipe recipe_of(const struct model_job *job) { return (struct recipe){job->relaxed, job->model}; }

static TflTensor *output(const struct run *run, uint32_t index) {
    return tfl.InterpreterGetOutputTensor(run->plan.interpreter, (int32_t)index);
}

// A tensor whose shape is known only at run time has no memory before then.
static size_t size_of(const TflTensor *tensor) { return tfl.TensorData(tensor) ? tfl.TensorByteSize(tensor) : 0; }

static bool feed(const struct run *run) {
    struct reader inputs = run->base.inputs;
    uint32_t count = run->base.job.input_count;
    if (count != (uint32_t)tfl.InterpreterGetInputTensorCount(run->plan.interpreter)) return false;
    for (uint32_t i = 0; i < count; i++) {
        TflTensor *tensor = tfl.InterpreterGetInputTensor(run->plan.interpreter, (int32_t)i);
        struct blob value = get_blob(&inputs);
        if (value.size != size_of(tensor)) return false;
        if (value.size) memcpy(tfl.TensorData(tensor), value.at, value.size);
    }
    return true;
}

static bool keep_output(struct run *run, const TflTensor *tensor) {
    struct buffer shape = {0};
    for (int32_t axis = 0; axis < tfl.TensorNumDims(tensor); axis++) put_word(&shape, (uint32_t)tfl.TensorDim(tensor, axis));
    struct words extents = {(const void *)shape.data, (uint32_t)(shape.size / 4)};
    bool kept = model_keep(&run->base, (uint32_t)tfl.TensorType(tensor), extents, tfl.TensorData(tensor), size_of(tensor));
    buffer_free(&shape);
    return kept;
}

static enum ending take_turn(struct model_run *base) {
    struct run *run = (struct run *)base;
    uint32_t count = base->job.output_count;
    if (count != (uint32_t)tfl.InterpreterGetOutputTensorCount(run->plan.interpreter)) return END_MALFORMED;
    // TFLite's own kernels write some outputs once, as they are prepared, so those are left alone.
    bool poisoned = delegate_kind != DELEGATE_NONE && !run->plan.on_cpu.size;
    for (uint32_t i = 0; i < count && poisoned; i++) model_poison(base, i, tfl.TensorData(output(run, i)), size_of(output(run, i)));
    if (!feed(run)) return END_MALFORMED;
    uint64_t start = now_us();
    if (tfl.InterpreterInvoke(run->plan.interpreter) != TFL_OK) return END_FAILED;
    model_time(base, start);
    for (uint32_t i = 0; i < count; i++) {
        const TflTensor *tensor = output(run, i);
        if (poisoned) model_inspect(base, i, tfl.TensorData(tensor), size_of(tensor));
        if (!keep_output(run, tensor)) return END_TOO_LARGE;
    }
    return END_COMPUTED;
}

static enum ending attempt(struct run *run) {
    model_enter(&run->base, PHASE_COMPILE);
    uint64_t start = now_us();
    if (!plan_create(&run->plan, recipe_of(&run->base.job), NULL)) {
        return run->plan.delegate || delegate_kind == DELEGATE_NONE ? END_FAILED : END_NO_DELEGATE;
    }
    // Allocating applies XNNPACK to whatever is left, so the plan is judged first.
    bool refused = run->plan.on_cpu.size && !run->base.job.allows_cpu;
    bool allocated = !refused && tfl.InterpreterAllocateTensors(run->plan.interpreter) == TFL_OK;
    run->base.compile_us = (uint32_t)(now_us() - start);
    if (!allocated) return run->plan.on_cpu.size ? END_ON_CPU : END_FAILED;
    return model_execute(&run->base, take_turn);
}

// How much of a model the delegate leaves to the CPU, or SIZE_MAX if it fails.
static size_t left_on_cpu(struct recipe recipe, const char *driver) {
    struct plan plan = {0};
    size_t left = plan_create(&plan, recipe, driver) ? plan.on_cpu.size : SIZE_MAX;
    plan_free(&plan);
    return left;
}

// Asking at once leaves a dead driver no time to restart.
static bool is_alive(struct reader canary) {
    struct model_job job;
    return !model_job_read(&job, canary) || !left_on_cpu(recipe_of(&job), NULL);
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
    struct model_run *base = &run.base;
    enum ending ending = model_job_read(&base->job, job) ? attempt(&run) : END_MALFORMED;
    // Some delegates admit one instance at a time, so this one goes before another plan is made.
    put_bytes(&base->errors, run.plan.errors.data, run.plan.errors.size);
    put_bytes(&base->on_cpu, run.plan.on_cpu.data, run.plan.on_cpu.size);
    plan_free(&run.plan);

    bool dead = may_be_death(base, ending) && canary && !is_alive(*canary);
    enum cause cause = base->on_cpu.size && !dead ? find_cause(recipe_of(&base->job), base->on_cpu.size) : CAUSE_UNKNOWN;
    model_reply(base, ending, dead, cause, reply);
    return !dead && ending != END_NO_DELEGATE && has_descriptors_to_spare();
}
