#include "model_run.h"

#include "poison.h"
#include "worker.h"

bool model_job_read(struct model_job *job, struct reader from) {
    uint32_t flags = get_word(&from);
    job->relaxed = flags & 1, job->allows_cpu = flags & 2;
    job->model = get_blob(&from);
    job->poisons = get_words(&from);
    job->output_count = job->poisons.count / 2;
    job->set_count = get_count(&from);
    job->sets = from;
    for (uint32_t set = 0; set < job->set_count; set++) {
        uint32_t count = get_count(&from);
        if (set && count != job->input_count) return false;
        job->input_count = count;
        while (count--) get_blob(&from);
    }
    return !from.failed && flags <= 3 && job->model.size && job->poisons.count % 2 == 0 && job->set_count;
}

void model_enter(struct model_run *run, enum phase phase) { announce(run->phase = phase); }

static uint8_t *untouched_in_set(const struct model_run *run) {
    return run->untouched.data + (size_t)run->set * run->job.output_count;
}

// A small output can equal its poison by chance, so a second turn, with another poison, settles it.
static enum ending execute_set(struct model_run *run, enum ending (*take_turn)(struct model_run *run)) {
    uint32_t count = run->job.output_count;
    memset(buffer_reserve(&run->untouched, count), false, count);
    run->untouched.size += count;
    run->turn = 0;
    enum ending ending = take_turn(run);
    for (uint32_t i = 0; ending == END_COMPUTED && i < count; i++) {
        if (untouched_in_set(run)[i]) return run->turn++, take_turn(run);
    }
    return ending;
}

enum ending model_execute(struct model_run *run, enum ending (*take_turn)(struct model_run *run)) {
    struct reader sets = run->job.sets;
    enum ending ending = END_COMPUTED;
    model_enter(run, PHASE_EXECUTE);
    for (run->set = 0; run->set < run->job.set_count && ending == END_COMPUTED; run->set++) {
        get_count(&sets);
        run->inputs = sets;
        for (uint32_t i = 0; i < run->job.input_count; i++) get_blob(&sets);
        ending = execute_set(run, take_turn);
    }
    return ending;
}

void model_time(struct model_run *run, uint64_t start_us) {
    if (!run->set && !run->turn) run->execute_us = (uint32_t)(now_us() - start_us);
}

uint32_t model_poison_of(const struct model_run *run, uint32_t output) { return run->job.poisons.at[2 * output + run->turn]; }

void model_poison(const struct model_run *run, uint32_t output, uint8_t *data, size_t size) {
    poison_fill(data, size, model_poison_of(run, output));
}

void model_inspect(struct model_run *run, uint32_t output, const uint8_t *data, size_t size) {
    uint8_t *untouched = untouched_in_set(run) + output;
    *untouched = (!run->turn || *untouched) && size && is_poison(data, size, model_poison_of(run, output));
}

bool model_keep(struct model_run *run, uint32_t type, struct words shape, const uint8_t *data, size_t size) {
    if (run->turn) return true;  // the first turn's values stand, because a run changes a recurrent model's state
    if (size + (uint64_t)run->outputs.size > WIRE_MAX_PAYLOAD / 2) return false;
    put_word(&run->outputs, type), put_word(&run->outputs, shape.count);
    put_bytes(&run->outputs, shape.at, shape.count * sizeof *shape.at);
    put_blob(&run->outputs, data, size);
    return true;
}

void model_reply(struct model_run *run, enum ending ending, bool dead, enum cause cause, struct buffer *reply) {
    put_word(reply, ending), put_word(reply, run->phase), put_word(reply, dead);
    put_bytes(&run->errors, "", 1), put_text(reply, (const char *)run->errors.data);
    put_word(reply, run->compile_us), put_word(reply, run->execute_us);
    put_word(reply, (uint32_t)(run->on_cpu.size / 4)), put_bytes(reply, run->on_cpu.data, run->on_cpu.size);
    put_word(reply, cause);
    if (ending == END_COMPUTED) {
        put_word(reply, run->job.set_count), put_blob(reply, run->untouched.data, run->untouched.size);
        put_bytes(reply, run->outputs.data, run->outputs.size);
    }
    buffer_free(&run->errors), buffer_free(&run->on_cpu), buffer_free(&run->untouched), buffer_free(&run->outputs);
}
