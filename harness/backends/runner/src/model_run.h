// What the engines that run a model file share: the job, its input sets, the turns over poisoned outputs, and the reply.
#pragma once

#include "wire.h"

enum ending { END_COMPUTED, END_ON_CPU, END_FAILED, END_NO_DELEGATE, END_TOO_LARGE, END_MALFORMED };
// Who left nodes to the CPU.
enum cause { CAUSE_UNKNOWN, CAUSE_DRIVER, CAUSE_DELEGATE };

struct model_job {
    bool relaxed, allows_cpu;
    struct blob model;
    struct words poisons;
    uint32_t input_count, output_count, set_count;
    struct reader sets;  // for each, the count of inputs and a blob for each of those
};

// An engine's own run starts with this, zeroed.
struct model_run {
    struct model_job job;
    enum phase phase;
    uint32_t set;
    struct reader inputs;  // that set's blobs
    uint32_t turn;         // 0, or 1 for the run over the second poison
    uint32_t compile_us, execute_us;
    struct buffer errors;     // text, not terminated
    struct buffer on_cpu;     // a word for each node that was left there
    struct buffer untouched;  // a bool for each output of each set
    struct buffer outputs;    // as the reply has them
};

bool model_job_read(struct model_job *job, struct reader from);
void model_enter(struct model_run *run, enum phase phase);

// Runs each set in order. `take_turn` feeds `inputs`, poisons the outputs, runs the model, and then shows each output
// to `model_inspect`.
enum ending model_execute(struct model_run *run, enum ending (*take_turn)(struct model_run *run));
// Notes how long a run took, if it is the job's first.
void model_time(struct model_run *run, uint64_t start_us);
uint32_t model_poison_of(const struct model_run *run, uint32_t output);
void model_poison(const struct model_run *run, uint32_t output, uint8_t *data, size_t size);
void model_inspect(struct model_run *run, uint32_t output, const uint8_t *data, size_t size);
// Adds the next output to the reply. Returns false if that would grow too large.
bool model_keep(struct model_run *run, uint32_t type, struct words shape, const uint8_t *data, size_t size);

// Whether a dead driver would end a job so. It looks like one that takes nothing.
static inline bool may_be_death(const struct model_run *run, enum ending ending) { return run->on_cpu.size || ending == END_FAILED; }
// Also frees the run's buffers.
void model_reply(struct model_run *run, enum ending ending, bool dead, enum cause cause, struct buffer *reply);
