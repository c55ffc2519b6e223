// Takes one model through LiteRT. It is run only if the accelerator took all of it, or the job allows the CPU.
// The entry alone sets LiteRT's precision, so it does not matter whether a job is relaxed.
#include "litert.h"
#include "model_run.h"

enum { TO_READ = 0, TO_WRITE = 1 };

struct run {
    struct model_run base;
    struct compilation compilation;
    LrtBuffer **inputs, **outputs;
    struct lrt_layout *layouts;  // of the outputs
    int32_t *elements;           // likewise, numbered as TFLite's types are
};

// Values are copied as one block, which would be wrong where rows are padded. A GPU's buffers have strides
// too, but LiteRT packs those itself when they are locked.
static bool create_buffer(const struct lrt_type *type, void *needs, LrtBuffer **buffer) {
    int count = 0;
    const uint32_t *strides = NULL;
    if (lrt.hardware != LRT_GPU && !LRT_TRY(GetTensorBufferRequirementsStrides, needs, &count, &strides)) return false;
    if (count) return lrt_fail("the accelerator asks for a buffer with strides");
    return LRT_TRY(CreateManagedTensorBufferFromRequirements, lrt.environment, type, needs, buffer);
}

// Each buffer is of the kind that the accelerator asks for, such as a GPU's or a DMA buffer.
static bool create_buffers(struct run *run) {
    LrtCompiled *compiled = run->compilation.compiled;
    void *subgraph = NULL, *tensor = NULL, *needs = NULL;
    struct lrt_type type = {0};
    bool ok = LRT_TRY(GetModelSubgraph, run->compilation.model, 0, &subgraph) &&
              LRT_TRY(GetCompiledModelOutputTensorLayouts, compiled, 0, run->base.job.output_count, run->layouts, true);
    for (uint32_t i = 0; ok && i < run->base.job.input_count; i++) {
        ok = LRT_TRY(GetSubgraphInput, subgraph, i, &tensor) && LRT_TRY(GetRankedTensorType, tensor, &type) &&
             LRT_TRY(GetCompiledModelInputTensorLayout, compiled, 0, i, &type.layout) &&  // with an open batch as 1
             LRT_TRY(GetCompiledModelInputBufferRequirements, compiled, 0, i, &needs) &&
             create_buffer(&type, needs, &run->inputs[i]);
    }
    for (uint32_t i = 0; ok && i < run->base.job.output_count; i++) {
        ok = LRT_TRY(GetSubgraphOutput, subgraph, i, &tensor) && LRT_TRY(GetRankedTensorType, tensor, &type);
        type.layout = run->layouts[i], run->elements[i] = type.element;
        ok = ok && LRT_TRY(GetCompiledModelOutputBufferRequirements, compiled, 0, i, &needs) &&
             create_buffer(&type, needs, &run->outputs[i]);
    }
    return ok;
}

struct view {
    uint8_t *data;
    size_t size;
};

static bool lock(LrtBuffer *buffer, int mode, struct view *view) {
    return LRT_TRY(GetTensorBufferPackedSize, buffer, &view->size) && LRT_TRY(LockTensorBuffer, buffer, &view->data, mode);
}

static enum ending write_buffers(const struct run *run) {
    struct reader values = run->base.inputs;
    struct view view;
    for (uint32_t i = 0; i < run->base.job.input_count; i++) {
        struct blob value = get_blob(&values);
        if (!lock(run->inputs[i], TO_WRITE, &view)) return END_FAILED;
        if (value.size && value.size == view.size) memcpy(view.data, value.at, value.size);
        if (!LRT_TRY(UnlockTensorBuffer, run->inputs[i])) return END_FAILED;
        if (value.size != view.size) return END_MALFORMED;
    }
    for (uint32_t i = 0; i < run->base.job.output_count && !run->base.on_cpu.size; i++) {
        if (!lock(run->outputs[i], TO_WRITE, &view)) return END_FAILED;
        model_poison(&run->base, i, view.data, view.size);
        if (!LRT_TRY(UnlockTensorBuffer, run->outputs[i])) return END_FAILED;
    }
    return END_COMPUTED;
}

static bool keep_output(struct run *run, uint32_t index, struct view view) {
    const struct lrt_layout *layout = &run->layouts[index];
    struct words shape = {(const void *)layout->dimensions, layout->rank};
    return shape.count <= LRT_MAX_RANK && model_keep(&run->base, (uint32_t)run->elements[index], shape, view.data, view.size);
}

static enum ending read_buffers(struct run *run) {
    for (uint32_t i = 0; i < run->base.job.output_count; i++) {
        struct view view;
        if (!lock(run->outputs[i], TO_READ, &view)) return END_FAILED;
        model_inspect(&run->base, i, view.data, view.size);
        bool kept = keep_output(run, i, view);
        if (!LRT_TRY(UnlockTensorBuffer, run->outputs[i])) return END_FAILED;
        if (!kept) return END_TOO_LARGE;
    }
    return END_COMPUTED;
}

static enum ending take_turn(struct model_run *base) {
    struct run *run = (struct run *)base;
    enum ending ending = write_buffers(run);
    if (ending != END_COMPUTED) return ending;
    uint64_t start = now_us();
    if (!LRT_TRY(RunCompiledModel, run->compilation.compiled, 0, base->job.input_count, run->inputs, base->job.output_count, run->outputs)) {
        return END_FAILED;
    }
    ending = read_buffers(run);  // which is when a GPU is waited for
    model_time(base, start);
    return ending;
}

static bool allocate(struct run *run) {
    const struct model_job *job = &run->base.job;
    run->inputs = calloc(job->input_count + 1, sizeof *run->inputs);
    run->outputs = calloc(job->output_count + 1, sizeof *run->outputs);
    run->layouts = calloc(job->output_count + 1, sizeof *run->layouts);
    run->elements = calloc(job->output_count + 1, sizeof *run->elements);
    return (run->inputs && run->outputs && run->layouts && run->elements) || lrt_fail("the runner is out of memory");
}

static enum ending attempt(struct run *run) {
    model_enter(&run->base, PHASE_COMPILE);
    uint64_t start = now_us();
    bool compiled = compilation_create(&run->compilation, run->base.job.model);
    put_bytes(&run->base.on_cpu, run->compilation.on_cpu.data, run->compilation.on_cpu.size);
    if (run->base.on_cpu.size && run->base.job.allows_cpu) compiled = compilation_with_cpu(&run->compilation, run->base.job.model);
    run->base.compile_us = (uint32_t)(now_us() - start);
    if (!compiled) return run->base.on_cpu.size ? END_ON_CPU : END_FAILED;
    return allocate(run) && create_buffers(run) ? model_execute(&run->base, take_turn) : END_FAILED;
}

static void destroy_buffers(LrtBuffer **buffers) {
    for (LrtBuffer **each = buffers; each && *each; each++) lrt.DestroyTensorBuffer(*each);
    free(buffers);
}

static bool is_alive(struct reader canary) {
    struct model_job job;
    struct compilation compilation = {0};
    bool alive = !model_job_read(&job, canary) || compilation_create(&compilation, job.model);
    compilation_free(&compilation);
    return alive;
}

bool litert_run(struct reader job, const struct reader *canary, struct buffer *reply) {
    struct run run = {0};
    enum ending ending = model_job_read(&run.base.job, job) ? attempt(&run) : END_MALFORMED;
    if (ending == END_FAILED) put_bytes(&run.base.errors, lrt.failure, strlen(lrt.failure));
    destroy_buffers(run.inputs), destroy_buffers(run.outputs);
    compilation_free(&run.compilation);
    free(run.layouts), free(run.elements);

    bool dead = may_be_death(&run.base, ending) && canary && !is_alive(*canary);
    model_reply(&run.base, ending, dead, CAUSE_UNKNOWN, reply);
    return !dead;
}
