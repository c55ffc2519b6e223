// Runs a job's input sets in order on one compilation, in the way that its mode says.
#include "nnapi.h"
#include "poison.h"

enum { MAX_RANK = 256 };

struct output {
    struct slot slot;
    size_t verdict_at;  // where the round says whether it is unwritten, while that is in doubt; else 0
};

struct executor {
    const struct plan *plan;
    Compilation *compilation;
    struct failure *failure;
    Burst *burst;
    Execution *execution;
    struct slot *inputs;  // empty for one that is passed by pointer
    struct output *outputs;
    uint32_t compute_us;
};

static uint32_t rounds_per_set(const struct plan *plan) { return plan->mode == MODE_REUSED ? 2 : 1; }

bool plan_read(struct plan *plan, struct reader *job) {
    uint32_t mode = get_word(job);
    plan->mode = (enum mode)mode, plan->token = get_blob(job);
    plan->capacities = get_words(job), plan->poisons = get_words(job);
    plan->input_count = get_count(job), plan->set_count = get_word(job);
    plan->sets = *job;
    for (uint64_t left = (uint64_t)plan->set_count * plan->input_count; left && !job->failed; left--) get_blob(job);

    uint64_t round_size = REGION_ALIGNMENT;
    for (uint32_t i = 0; i < plan->capacities.count; i++) round_size += (uint64_t)plan->capacities.at[i] + REGION_ALIGNMENT;
    bool fits = round_size < WIRE_MAX_PAYLOAD && round_size * plan->set_count * rounds_per_set(plan) < WIRE_MAX_PAYLOAD;
    if (!fits || !plan->set_count || mode > MODE_DEVICE_MEMORY || (mode == MODE_CACHED && plan->token.size != TOKEN_SIZE) ||
        plan->poisons.count != 2 * plan->capacities.count) {
        job->failed = true;
    }
    return !job->failed;
}

static bool create_slot(struct executor *e, struct slot *slot, enum side side, uint32_t position, size_t size) {
    return region_create(&slot->region, size, e->failure) &&
           (e->plan->mode != MODE_DEVICE_MEMORY || slot_put_on_device(slot, e->compilation, side, position, e->failure));
}

// Outputs lie in shared memory. Behind a plain pointer the runtime would hand the driver a fresh,
// zeroed copy, and the poison would never reach it.
static bool prepare(struct executor *e) {
    const struct plan *plan = e->plan;
    e->inputs = calloc(plan->input_count + 1, sizeof *e->inputs);
    e->outputs = calloc(plan->capacities.count + 1, sizeof *e->outputs);
    if (!e->inputs || !e->outputs) return succeeded(e->failure, "calloc", NN_OUT_OF_MEMORY);
    for (uint32_t i = 0; i < plan->capacities.count; i++) {
        if (!create_slot(e, &e->outputs[i].slot, SIDE_OUTPUT, i, plan->capacities.at[i])) return false;
    }
    return plan->mode != MODE_BURST || NN_TRY(e->failure, Burst_create, e->compilation, &e->burst);
}

static void drop_execution(struct executor *e) {
    if (e->execution) nn.Execution_free(e->execution);
    e->execution = NULL;
}

static void release(struct executor *e) {
    drop_execution(e);
    if (e->burst && nn.Burst_free) nn.Burst_free(e->burst);
    for (uint32_t i = 0; e->inputs && i < e->plan->input_count; i++) slot_free(&e->inputs[i]);
    for (uint32_t i = 0; e->outputs && i < e->plan->capacities.count; i++) slot_free(&e->outputs[i].slot);
    free(e->inputs), free(e->outputs);
}

// A reused execution cannot be given other buffers, so each set is copied into the same ones.
static bool stage_inputs(struct executor *e, struct reader set) {
    if (e->plan->mode != MODE_REUSED && e->plan->mode != MODE_DEVICE_MEMORY) return true;
    for (uint32_t i = 0; i < e->plan->input_count; i++) {
        struct blob value = get_blob(&set);
        struct slot *slot = &e->inputs[i];
        if (value.size != slot->region.size) {
            drop_execution(e), slot_free(slot);
            if (value.size && !create_slot(e, slot, SIDE_INPUT, i, value.size)) return false;
        }
        if (value.size) memcpy(slot->region.data, value.at, value.size);
        if (!slot_upload(slot, e->failure)) return false;
    }
    return true;
}

static bool create_execution(struct executor *e, struct reader set) {
    struct failure *failure = e->failure;
    if (!NN_TRY(failure, Execution_create, e->compilation, &e->execution)) return false;
    if (e->plan->mode == MODE_REUSED) (void)NN_TRY(failure, Execution_setReusable, e->execution, true);
    for (uint32_t i = 0; i < e->plan->input_count; i++) {
        struct blob value = get_blob(&set);
        if (e->inputs[i].region.size) {
            slot_bind(&e->inputs[i], e->execution, SIDE_INPUT, i, failure);
        } else {
            (void)NN_TRY(failure, Execution_setInput, e->execution, (int32_t)i, NULL, value.at, value.size);
        }
    }
    for (uint32_t i = 0; i < e->plan->capacities.count; i++) slot_bind(&e->outputs[i].slot, e->execution, SIDE_OUTPUT, i, failure);
    return !failure->code;
}

static bool call_driver(struct executor *e) {
    struct failure *failure = e->failure;
    Event *event = NULL;
    switch (e->plan->mode) {
        case MODE_BURST: return NN_TRY(failure, Execution_burstCompute, e->execution, e->burst);
        case MODE_ASYNC: (void)NN_TRY(failure, Execution_startCompute, e->execution, &event); break;
        case MODE_FENCED: (void)NN_TRY(failure, Execution_startComputeWithDependencies, e->execution, NULL, 0, 0, &event); break;
        default: return NN_TRY(failure, Execution_compute, e->execution);
    }
    bool computed = NN_TRY(failure, Event_wait, event);
    if (event && nn.Event_free) nn.Event_free(event);
    return computed;
}

static bool compute(struct executor *e, struct reader set, uint32_t poison) {
    const struct plan *plan = e->plan;
    if (plan->mode != MODE_REUSED) drop_execution(e);
    for (uint32_t i = 0; i < plan->capacities.count; i++) {
        const struct slot *slot = &e->outputs[i].slot;
        poison_fill(slot->region.data, slot->region.size, plan->poisons.at[2 * i + poison]);
        if (!slot_upload(slot, e->failure)) return false;
    }
    if (!e->execution && !create_execution(e, set)) return false;
    uint64_t start = now_us();
    call_driver(e);
    e->compute_us = (uint32_t)(now_us() - start);
    for (uint32_t i = 0; i < plan->capacities.count; i++) slot_download(&e->outputs[i].slot, e->failure);
    return !e->failure->code;
}

// Returns whether the output has any element.
static bool put_shape(const struct executor *e, uint32_t position, struct buffer *to) {
    uint32_t rank = 0, shape[MAX_RANK];
    nn.Execution_getOutputOperandRank(e->execution, (int32_t)position, &rank);
    if (rank > MAX_RANK) rank = 0;
    memset(shape, 0, rank * sizeof *shape);
    if (rank) nn.Execution_getOutputOperandDimensions(e->execution, (int32_t)position, shape);
    put_word(to, rank), put_bytes(to, shape, rank * sizeof *shape);
    while (rank && shape[rank - 1]) rank--;
    return !rank;
}

static bool holds_first_poison(const struct executor *e, uint32_t position) {
    const struct region *region = &e->outputs[position].slot.region;
    return is_poison(region->data, region->size, e->plan->poisons.at[2 * position]);
}

// Returns whether any output may be unwritten.
static bool put_round(struct executor *e, bool with_values, struct rounds *rounds) {
    struct buffer *to = &rounds->outputs;
    bool doubt = false;
    if (!rounds->count++) rounds->first_us = e->compute_us;
    put_word(to, e->plan->capacities.count);
    for (uint32_t i = 0; i < e->plan->capacities.count; i++) {
        struct output *output = &e->outputs[i];
        bool suspect = put_shape(e, i, to) && with_values && holds_first_poison(e, i);
        output->verdict_at = suspect ? to->size : 0;
        put_word(to, false), put_blob(to, output->slot.region.data, with_values ? output->slot.region.size : 0);
        doubt |= suspect;
    }
    return doubt;
}

static bool run_round(struct executor *e, struct reader set, struct rounds *rounds) {
    if (!compute(e, set, 0)) {
        if (e->failure->code == NN_INSUFFICIENT_SIZE && e->execution) put_round(e, false, rounds);
        return false;
    }
    if (!put_round(e, true, rounds)) return true;
    // A small output can equal its poison by chance. If so, it comes out the same over another poison.
    if (!compute(e, set, 1)) return false;
    for (uint32_t i = 0; i < e->plan->capacities.count; i++) {
        if (e->outputs[i].verdict_at) rounds->outputs.data[e->outputs[i].verdict_at] = !holds_first_poison(e, i);
    }
    return true;
}

bool plan_execute(const struct plan *plan, Compilation *compilation, struct rounds *rounds, struct failure *failure) {
    struct executor e = {.plan = plan, .compilation = compilation, .failure = failure};
    struct reader sets = plan->sets;
    bool going = prepare(&e);
    for (uint32_t number = 0; going && number < plan->set_count; number++) {
        going = stage_inputs(&e, sets);
        for (uint32_t round = 0; going && round < rounds_per_set(plan); round++) going = run_round(&e, sets, rounds);
        for (uint32_t i = 0; i < plan->input_count; i++) get_blob(&sets);
    }
    release(&e);
    return going;
}
