// Takes one model through ONNX Runtime. It is run only if the provider took all of it, or the job allows the CPU.
#include "onnx.h"

enum { STRING = 8 };  // ONNX's one type whose values are not plain bytes

struct run {
    struct model_run base;
    struct recipe recipe;
    bool runs_if_whole;
    struct reader declarations;  // a name, a type and a shape for each input
    struct session session;
    // For the inputs, and then for the outputs:
    const char **names;
    OrtValue **values;
    struct view {
        uint8_t *data;
        size_t size;
    } *views;
};

static bool read_job(struct run *run, struct reader from) {
    recipe_read(&run->recipe, &from);
    run->runs_if_whole = get_word(&from);
    uint32_t count = get_count(&from);
    run->declarations = from;
    for (uint32_t i = 0; i < count; i++) {
        get_text(&from);
        from.failed |= get_word(&from) == STRING;
        get_words(&from);
    }
    return model_job_read(&run->base.job, from) && count == run->base.job.input_count && run->base.job.output_count;
}

// A second try on the CPU provider only changes how it optimises. On any other, it lets the CPU in.
static bool is_whole(const struct run *run) {
    return !run->session.partitions_elsewhere && (!run->session.retried || !strcmp(run->recipe.provider, "CPUExecutionProvider"));
}

// Every set is fed through the same memory, as an app's would be.
static bool create_input(struct run *run, uint32_t index, struct reader *declarations, size_t size) {
    run->names[index] = get_text(declarations);
    int type = (int)get_word(declarations);
    struct words shape = get_words(declarations);
    struct buffer room = {0};
    int64_t *extents = (void *)buffer_reserve(&room, shape.count * sizeof *extents);
    for (uint32_t axis = 0; axis < shape.count; axis++) extents[axis] = shape.at[axis];
    uint8_t *data = ort_allocator.allocate(&ort_allocator, size);
    run->views[index] = (struct view){data, size};
    bool created = data ? ORT_TRY(CreateTensorWithDataAsOrtValue, ort.memory, data, size, extents, shape.count, type, &run->values[index])
                        : ort_fail("the runner is out of memory");
    buffer_free(&room);
    return created;
}

static enum ending prepare(struct run *run) {
    const struct model_job *job = &run->base.job;
    size_t count = 0, ends = (size_t)job->input_count + job->output_count;
    if (!ORT_TRY(SessionGetOutputCount, run->session.handle, &count)) return END_FAILED;
    if (count != job->output_count) return END_MALFORMED;
    run->names = calloc(ends, sizeof *run->names);
    run->values = calloc(ends, sizeof *run->values);
    run->views = calloc(ends, sizeof *run->views);
    bool ok = (run->names && run->values && run->views) || ort_fail("the runner is out of memory");
    struct reader declarations = run->declarations, first_set = job->sets;
    get_count(&first_set);
    for (uint32_t i = 0; ok && i < job->input_count; i++) ok = create_input(run, i, &declarations, get_blob(&first_set).size);
    for (uint32_t i = 0; ok && i < job->output_count; i++) {
        ok = ORT_TRY(SessionGetOutputName, run->session.handle, i, &ort_allocator, (char **)&run->names[job->input_count + i]);
    }
    return ok ? END_COMPUTED : END_FAILED;
}

static bool feed(const struct run *run) {
    struct reader inputs = run->base.inputs;
    for (uint32_t i = 0; i < run->base.job.input_count; i++) {
        struct blob value = get_blob(&inputs);
        if (value.size != run->views[i].size) return false;
        if (value.size) memcpy(run->views[i].data, value.at, value.size);
    }
    return true;
}

static bool read_shape(OrtValue *value, int *type, struct buffer *words) {
    OrtShape *shape = NULL;
    size_t rank = 0;
    struct buffer room = {0};
    bool ok = ORT_TRY(GetTensorTypeAndShape, value, &shape) && ORT_TRY(GetTensorElementType, shape, type) &&
              ORT_TRY(GetDimensionsCount, shape, &rank);
    int64_t *extents = (void *)buffer_reserve(&room, rank * sizeof *extents);
    ok = ok && ORT_TRY(GetDimensions, shape, extents, rank);
    for (size_t axis = 0; ok && axis < rank; axis++) put_word(words, (uint32_t)extents[axis]);
    if (shape) ort.ReleaseTensorTypeAndShapeInfo(shape);
    buffer_free(&room);
    return ok;
}

static enum ending keep_output(struct run *run, uint32_t index, OrtValue *value) {
    struct view view = {0};
    struct buffer shape = {0};
    int type = 0;
    enum ending ending = END_FAILED;
    if (read_shape(value, &type, &shape) && ORT_TRY(GetTensorSizeInBytes, value, &view.size) && ORT_TRY(GetTensorMutableData, value, &view.data)) {
        if (is_whole(run)) model_inspect(&run->base, index, view.data, view.size);
        struct words extents = {(const void *)shape.data, (uint32_t)(shape.size / 4)};
        ending = model_keep(&run->base, (uint32_t)type, extents, view.data, view.size) ? END_COMPUTED : END_TOO_LARGE;
    }
    buffer_free(&shape);
    return ending;
}

static enum ending take_turn(struct model_run *base) {
    struct run *run = (struct run *)base;
    uint32_t fed = base->job.input_count, count = base->job.output_count;
    OrtValue **outputs = run->values + fed;
    if (!feed(run)) return END_MALFORMED;
    ort_poison = is_whole(run) ? model_poison_of(base, 0) : 0;  // the allocator cannot tell one output from another
    uint64_t start = now_us();
    bool ran = ORT_TRY(Run, run->session.handle, NULL, run->names, run->values, fed, run->names + fed, count, outputs);
    model_time(base, start);
    ort_poison = 0;
    enum ending ending = ran ? END_COMPUTED : END_FAILED;
    for (uint32_t i = 0; i < count; i++) {
        if (ending == END_COMPUTED) ending = keep_output(run, i, outputs[i]);
        if (outputs[i]) ort.ReleaseValue(outputs[i]);
        outputs[i] = NULL;
    }
    return ending;
}

static enum ending attempt(struct run *run) {
    model_enter(&run->base, PHASE_COMPILE);
    uint64_t start = now_us();
    bool created = session_create(&run->session, &run->recipe, run->base.job.model);
    run->base.compile_us = (uint32_t)(now_us() - start);
    if (!created) return END_FAILED;
    if (!(is_whole(run) ? run->runs_if_whole : run->base.job.allows_cpu)) return END_ON_CPU;
    enum ending ending = prepare(run);
    return ending == END_COMPUTED ? model_execute(&run->base, take_turn) : ending;
}

static void free_run(struct run *run) {
    // While a session lives, the provider's libraries stay loaded. That saves most of a case's time.
    static OrtSession *resident;
    if (!resident && run->session.partition_count && is_whole(run)) resident = run->session.handle, run->session.handle = NULL;
    session_free(&run->session);
    uint32_t fed = run->base.job.input_count;
    for (uint32_t i = 0; run->names && run->values && run->views && i < fed + run->base.job.output_count; i++) {
        if (run->values[i]) ort.ReleaseValue(run->values[i]);
        ort_allocator.release(&ort_allocator, i < fed ? run->views[i].data : (void *)run->names[i]);
    }
    free(run->names), free(run->values), free(run->views);
}

static bool is_alive(struct reader canary) {
    struct run run = {0};
    bool alive = !read_job(&run, canary) || (session_create(&run.session, &run.recipe, run.base.job.model) && is_whole(&run));
    session_free(&run.session);
    return alive;
}

bool onnx_run(struct reader job, const struct reader *canary, struct buffer *reply) {
    struct run run = {0};
    enum ending ending = read_job(&run, job) ? attempt(&run) : END_MALFORMED;
    if (ending == END_FAILED) put_bytes(&run.base.errors, ort.failure.data, ort.failure.size);
    put_word(reply, (uint32_t)ort.code), put_word(reply, run.session.retried), ort_take_log(reply);
    put_word(reply, run.session.is_ready);
    put_word(reply, run.session.partition_count), put_bytes(reply, run.session.partitions.data, run.session.partitions.size);
    put_blob(reply, run.session.graph.data, run.session.graph.size);
    bool is_suspect = ending == END_FAILED || !is_whole(&run);
    free_run(&run);

    bool dead = is_suspect && canary && !is_alive(*canary);
    struct buffer canary_log = {0};  // which must not be taken for the next job's
    ort_take_log(&canary_log), buffer_free(&canary_log);
    model_reply(&run.base, ending, dead, CAUSE_UNKNOWN, reply);
    return !dead;
}
