// Takes one model through LiteRT. It is run only if the accelerator took all of it.
// The job and the reply are laid out as the TFLite engine's are.
#include "litert.h"
#include "poison.h"
#include "worker.h"

enum ending { END_COMPUTED, END_ON_CPU, END_FAILED, END_TOO_LARGE = 4, END_MALFORMED };
enum { TO_READ = 0, TO_WRITE = 1 };

struct job {
    uint32_t input_count, output_count;
    struct blob model;
    struct words poisons;
    struct reader inputs;
};

struct run {
    struct job job;
    enum phase phase;
    struct compilation compilation;
    LrtBuffer **inputs, **outputs;
    struct lrt_layout *layouts;  // of the outputs
    int32_t *elements;           // likewise, numbered as TFLite's types are
    bool *untouched;
    struct buffer results;  // as the reply has them
    uint32_t compile_us, execute_us;
};

static bool read_job(struct job *job, struct reader from) {
    get_word(&from);  // whether it is relaxed; the entry alone sets LiteRT's precision
    job->model = get_blob(&from);
    job->poisons = get_words(&from);
    job->output_count = job->poisons.count / 2;
    job->input_count = get_count(&from);
    job->inputs = from;
    for (uint32_t i = 0; i < job->input_count; i++) get_blob(&from);
    return !from.failed && job->model.size;
}

// Each buffer is of the kind that the accelerator asks for, such as a GPU's or a DMA buffer.
static bool create_buffers(struct run *run) {
    LrtCompiled *compiled = run->compilation.compiled;
    void *subgraph = NULL, *tensor = NULL, *needs = NULL;
    struct lrt_type type = {0};
    bool ok = LRT_TRY(GetModelSubgraph, run->compilation.model, 0, &subgraph) &&
              LRT_TRY(GetCompiledModelOutputTensorLayouts, compiled, 0, run->job.output_count, run->layouts, true);
    for (uint32_t i = 0; ok && i < run->job.input_count; i++) {
        ok = LRT_TRY(GetSubgraphInput, subgraph, i, &tensor) && LRT_TRY(GetRankedTensorType, tensor, &type) &&
             LRT_TRY(GetCompiledModelInputBufferRequirements, compiled, 0, i, &needs) &&
             LRT_TRY(CreateManagedTensorBufferFromRequirements, lrt.environment, &type, needs, &run->inputs[i]);
    }
    for (uint32_t i = 0; ok && i < run->job.output_count; i++) {
        ok = LRT_TRY(GetSubgraphOutput, subgraph, i, &tensor) && LRT_TRY(GetRankedTensorType, tensor, &type);
        type.layout = run->layouts[i], run->elements[i] = type.element;
        ok = ok && LRT_TRY(GetCompiledModelOutputBufferRequirements, compiled, 0, i, &needs) &&
             LRT_TRY(CreateManagedTensorBufferFromRequirements, lrt.environment, &type, needs, &run->outputs[i]);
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

static enum ending write_buffers(const struct run *run, uint32_t turn) {
    struct reader values = run->job.inputs;
    struct view view;
    for (uint32_t i = 0; i < run->job.input_count; i++) {
        struct blob value = get_blob(&values);
        if (!lock(run->inputs[i], TO_WRITE, &view)) return END_FAILED;
        if (value.size && value.size == view.size) memcpy(view.data, value.at, value.size);
        if (!LRT_TRY(UnlockTensorBuffer, run->inputs[i])) return END_FAILED;
        if (value.size != view.size) return END_MALFORMED;
    }
    for (uint32_t i = 0; i < run->job.output_count; i++) {
        if (!lock(run->outputs[i], TO_WRITE, &view)) return END_FAILED;
        poison_fill(view.data, view.size, run->job.poisons.at[2 * i + turn]);
        if (!LRT_TRY(UnlockTensorBuffer, run->outputs[i])) return END_FAILED;
    }
    return END_COMPUTED;
}

static bool keep_result(struct run *run, uint32_t index, struct view view) {
    const struct lrt_layout *layout = &run->layouts[index];
    if (layout->rank > LRT_MAX_RANK || view.size + (uint64_t)run->results.size > WIRE_MAX_PAYLOAD / 2) return false;
    put_word(&run->results, (uint32_t)run->elements[index]), put_word(&run->results, layout->rank);
    put_bytes(&run->results, layout->dimensions, layout->rank * sizeof *layout->dimensions);
    put_blob(&run->results, view.data, view.size);
    return true;
}

// The values are those of the first turn, because a run changes a recurrent model's state.
static enum ending read_buffers(struct run *run, uint32_t turn) {
    for (uint32_t i = 0; i < run->job.output_count; i++) {
        struct view view;
        if (!lock(run->outputs[i], TO_READ, &view)) return END_FAILED;
        bool as_poisoned = view.size && is_poison(view.data, view.size, run->job.poisons.at[2 * i + turn]);
        run->untouched[i] = as_poisoned && (!turn || run->untouched[i]);
        bool kept = turn || keep_result(run, i, view);
        if (!LRT_TRY(UnlockTensorBuffer, run->outputs[i])) return END_FAILED;
        if (!kept) return END_TOO_LARGE;
    }
    return END_COMPUTED;
}

static enum ending take_turn(struct run *run, uint32_t turn) {
    enum ending ending = write_buffers(run, turn);
    if (ending != END_COMPUTED) return ending;
    uint64_t start = now_us();
    if (!LRT_TRY(RunCompiledModel, run->compilation.compiled, 0, run->job.input_count, run->inputs, run->job.output_count, run->outputs)) {
        return END_FAILED;
    }
    ending = read_buffers(run, turn);  // which is when a GPU is waited for
    if (!turn) run->execute_us = (uint32_t)(now_us() - start);
    return ending;
}

static bool allocate(struct run *run) {
    run->inputs = calloc(run->job.input_count + 1, sizeof *run->inputs);
    run->outputs = calloc(run->job.output_count + 1, sizeof *run->outputs);
    run->layouts = calloc(run->job.output_count + 1, sizeof *run->layouts);
    run->elements = calloc(run->job.output_count + 1, sizeof *run->elements);
    run->untouched = calloc(run->job.output_count + 1, sizeof *run->untouched);
    return (run->inputs && run->outputs && run->layouts && run->elements && run->untouched) || lrt_fail("the runner is out of memory");
}

static enum ending attempt(struct run *run) {
    announce(run->phase = PHASE_COMPILE);
    uint64_t start = now_us();
    bool compiled = compilation_create(&run->compilation, run->job.model);
    run->compile_us = (uint32_t)(now_us() - start);
    if (!compiled) return run->compilation.on_cpu.size ? END_ON_CPU : END_FAILED;
    if (!allocate(run) || !create_buffers(run)) return END_FAILED;

    announce(run->phase = PHASE_EXECUTE);
    enum ending ending = take_turn(run, 0);
    // A small output can equal its poison by chance, so a second turn, with another poison, settles it.
    for (uint32_t i = 0; ending == END_COMPUTED && i < run->job.output_count; i++) {
        if (run->untouched[i]) return take_turn(run, 1);
    }
    return ending;
}

static void destroy_buffers(LrtBuffer **buffers) {
    for (LrtBuffer **each = buffers; each && *each; each++) lrt.DestroyTensorBuffer(*each);
    free(buffers);
}

// A dead driver looks like one that takes nothing.
static bool is_alive(struct reader canary) {
    struct job job;
    struct compilation compilation = {0};
    bool alive = !read_job(&job, canary) || compilation_create(&compilation, job.model);
    compilation_free(&compilation);
    return alive;
}

static void put_findings(const struct run *run, enum ending ending, struct buffer *to) {
    const struct buffer *on_cpu = &run->compilation.on_cpu;
    put_text(to, ending == END_FAILED ? lrt.failure : NULL);
    put_word(to, run->compile_us), put_word(to, run->execute_us);
    put_word(to, (uint32_t)(on_cpu->size / 4)), put_bytes(to, on_cpu->data, on_cpu->size);
    put_word(to, 0);  // why they were left is not known
    if (ending != END_COMPUTED) return;
    put_blob(to, run->untouched, run->job.output_count);
    put_bytes(to, run->results.data, run->results.size);
}

bool litert_run(struct reader job, const struct reader *canary, struct buffer *reply) {
    struct run run = {0};
    struct buffer findings = {0};
    enum ending ending = read_job(&run.job, job) ? attempt(&run) : END_MALFORMED;
    put_findings(&run, ending, &findings);
    destroy_buffers(run.inputs), destroy_buffers(run.outputs);
    compilation_free(&run.compilation);
    free(run.layouts), free(run.elements), free(run.untouched), buffer_free(&run.results);

    bool dead = (ending == END_ON_CPU || ending == END_FAILED) && canary && !is_alive(*canary);
    put_word(reply, ending), put_word(reply, run.phase), put_word(reply, dead);
    put_bytes(reply, findings.data, findings.size);
    buffer_free(&findings);
    return !dead;
}
