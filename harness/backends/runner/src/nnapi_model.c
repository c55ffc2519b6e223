// Turns a job's graphs into NNAPI models. Whether they are valid is for the runtime to say.
#include "nnapi.h"

enum source { SOURCE_NONE, SOURCE_VALUE, SOURCE_SHARED, SOURCE_GRAPH };

static bool set_shared(struct models *models, Model *model, int32_t index, struct blob value,
                       struct reader *job, struct failure *failure) {
    size_t offset = models->constants_used;
    if (!value.size || aligned(value.size) > models->constants.size - offset) {
        job->failed = true;
        return false;
    }
    memcpy(models->constants.data + offset, value.at, value.size);
    models->constants_used += aligned(value.size);
    return NN_TRY(failure, Model_setOperandValueFromMemory, model, index, models->constants.memory, offset, value.size);
}

static bool add_operand(struct models *models, Model *model, int32_t index, struct reader *job,
                        struct failure *failure) {
    struct operand_type type = {.type = (int32_t)get_word(job)};
    uint32_t scale_bits = get_word(job);
    memcpy(&type.scale, &scale_bits, sizeof type.scale);
    type.zero_point = (int32_t)get_word(job);
    struct words shape = get_words(job);
    // NNAPI wants NULL for an empty shape, although it refuses NULL for an empty list of operands.
    type.rank = shape.count, type.dimensions = shape.count ? shape.at : NULL;
    uint32_t axis = get_word(job);
    struct words scales = get_words(job);
    struct channel_scales channels = {axis, scales.count, (const void *)scales.at};
    uint32_t source = get_word(job), graph = get_word(job);
    struct blob value = get_blob(job);
    // The graph being built is the last one so far, and can refer only to finished ones.
    if (source > SOURCE_GRAPH || (source == SOURCE_GRAPH && graph >= models->count - 1)) job->failed = true;

    if (job->failed || !NN_TRY(failure, Model_addOperand, model, &type)) return false;
    if (scales.count && !NN_TRY(failure, Model_setOperandSymmPerChannelQuantParams, model, index, &channels)) return false;
    switch (source) {
        case SOURCE_VALUE: return NN_TRY(failure, Model_setOperandValue, model, index, value.at, value.size);
        case SOURCE_SHARED: return set_shared(models, model, index, value, job, failure);
        case SOURCE_GRAPH: return NN_TRY(failure, Model_setOperandValueFromModel, model, index, models->graphs[graph]);
        default: return true;
    }
}

static bool build_graph(struct models *models, bool relaxed, struct reader *job, struct failure *failure) {
    Model *model = NULL;
    if (!NN_TRY(failure, Model_create, &model)) return false;
    models->graphs[models->count++] = model;

    uint32_t operands = get_count(job);
    for (uint32_t i = 0; i < operands; i++) {
        if (!add_operand(models, model, (int32_t)i, job, failure)) return false;
    }
    models->main_operations = get_count(job);
    for (uint32_t i = 0; i < models->main_operations; i++) {
        int32_t code = (int32_t)get_word(job);
        struct words in = get_words(job), out = get_words(job);
        if (job->failed || !NN_TRY(failure, Model_addOperation, model, code, in.count, in.at, out.count, out.at)) return false;
    }
    struct words in = get_words(job), out = get_words(job);
    return !job->failed && NN_TRY(failure, Model_identifyInputsAndOutputs, model, in.count, in.at, out.count, out.at) &&
           (!relaxed || NN_TRY(failure, Model_relaxComputationFloat32toFloat16, model, true)) &&
           NN_TRY(failure, Model_finish, model);
}

bool models_build(struct models *models, struct reader *job, struct failure *failure) {
    bool relaxed = get_word(job);
    uint32_t shared_size = get_word(job), count = get_count(job);
    if (!count || shared_size > WIRE_MAX_PAYLOAD) job->failed = true;
    if (job->failed || (shared_size && !region_create(&models->constants, shared_size, failure))) return false;
    if (!(models->graphs = calloc(count, sizeof *models->graphs))) return succeeded(failure, "calloc", NN_OUT_OF_MEMORY);
    for (uint32_t i = 0; i < count; i++) {
        if (!build_graph(models, relaxed && i == count - 1, job, failure)) return false;
    }
    return true;
}

void models_free(struct models *models) {
    while (models->count) nn.Model_free(models->graphs[--models->count]);
    free(models->graphs);
    region_free(&models->constants);
}
