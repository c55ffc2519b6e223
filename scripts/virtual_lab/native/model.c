/* ANeuralNetworksModel */
#include "nnapi.h"

enum {
  LAST_OPERATION = LAB_API >= 32 ? 105 : LAB_API >= 30 ? 101 : LAB_API == 29 ? 94 : LAB_API == 28 ? 37 : 28,
  GREATEST_COPIED_VALUE = 128,
};

#define REQUIRE_UNFINISHED(model) \
  REQUIRE(model, UNEXPECTED_NULL); \
  REQUIRE(!model->finished, BAD_STATE)

static Operand *operand_at(const Model *model, int32_t index) {
  return index >= 0 && (uint32_t)index < model->operand_count ? &model->operands[index] : NULL;
}

static bool has_operands(const Model *model, const uint32_t *indexes, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (indexes[i] >= model->operand_count) return false;
  return true;
}

static int set_value(Operand *operand, Lifetime lifetime, const void *value, size_t length) {
  REQUIRE(operand->lifetime != INPUT && operand->lifetime != OUTPUT, BAD_DATA);
  REQUIRE(value ? length && length == byte_size(operand->type, operand->shape) : !length, BAD_DATA);
  if (lifetime == CONSTANT && length <= GREATEST_COPIED_VALUE) {
    operand->copy = resized(operand->copy, length);
    value = memcpy(operand->copy, value, length);
  }
  operand->lifetime = lifetime;
  operand->value = value;
  operand->length = length;
  return NO_ERROR;
}

static int mark_ends(Model *model, Words *ends, const uint32_t *indexes, uint32_t count, Lifetime lifetime) {
  REQUIRE(has_operands(model, indexes, count), BAD_DATA);
  for (uint32_t i = 0; i < count; i++) {
    REQUIRE(model->operands[indexes[i]].lifetime == TEMPORARY, BAD_DATA);
    model->operands[indexes[i]].lifetime = lifetime;
  }
  set_words(ends, indexes, count);
  return NO_ERROR;
}

EXPORT int ANeuralNetworksModel_create(Model **model) {
  REQUIRE(model, UNEXPECTED_NULL);
  *model = zeroed(sizeof **model);
  return NO_ERROR;
}

EXPORT void ANeuralNetworksModel_free(Model *model) {
  if (!model) return;
  for (uint32_t i = 0; i < model->operand_count; i++) {
    free(model->operands[i].shape.items);
    free(model->operands[i].channel_scales.items);
    free(model->operands[i].copy);
  }
  for (uint32_t i = 0; i < model->operation_count; i++) {
    free(model->operations[i].inputs.items);
    free(model->operations[i].outputs.items);
  }
  free(model->operands);
  free(model->operations);
  free(model->inputs.items);
  free(model->outputs.items);
  free(model);
}

EXPORT int ANeuralNetworksModel_addOperand(Model *model, const OperandType *type) {
  REQUIRE(type, UNEXPECTED_NULL);
  REQUIRE_UNFINISHED(model);
  if (check_type(type)) return BAD_DATA;
  model->operands = resized(model->operands, (model->operand_count + 1) * sizeof(Operand));
  Operand *operand = &model->operands[model->operand_count++];
  *operand = (Operand){.type = type->type, .scale = type->scale, .zero_point = type->zero_point};
  set_words(&operand->shape, type->extents, type->rank);
  return NO_ERROR;
}

EXPORT int ANeuralNetworksModel_setOperandValue(Model *model, int32_t index, const void *value, size_t length) {
  REQUIRE(value || !length, UNEXPECTED_NULL);
  REQUIRE_UNFINISHED(model);
  REQUIRE(operand_at(model, index), BAD_DATA);
  return set_value(operand_at(model, index), value ? CONSTANT : OMITTED, value, length);
}

EXPORT int ANeuralNetworksModel_setOperandValueFromMemory(Model *model, int32_t index, const Memory *memory,
                                                          size_t offset, size_t length) {
  REQUIRE(memory, UNEXPECTED_NULL);
  REQUIRE_UNFINISHED(model);
  REQUIRE(operand_at(model, index) && region_of(memory, offset, length), BAD_DATA);
  return set_value(operand_at(model, index), SHARED_CONSTANT, region_of(memory, offset, length), length);
}

EXPORT int ANeuralNetworksModel_addOperation(Model *model, int32_t type, uint32_t input_count,
                                             const uint32_t *inputs, uint32_t output_count,
                                             const uint32_t *outputs) {
  REQUIRE(inputs && outputs, UNEXPECTED_NULL);
  REQUIRE_UNFINISHED(model);
  REQUIRE(type >= 0 && type <= LAST_OPERATION, BAD_DATA);
  REQUIRE(has_operands(model, inputs, input_count) && has_operands(model, outputs, output_count), BAD_DATA);
  model->operations = resized(model->operations, (model->operation_count + 1) * sizeof(Operation));
  Operation *operation = &model->operations[model->operation_count++];
  *operation = (Operation){.type = type};
  set_words(&operation->inputs, inputs, input_count);
  set_words(&operation->outputs, outputs, output_count);
  return NO_ERROR;
}

EXPORT int ANeuralNetworksModel_identifyInputsAndOutputs(Model *model, uint32_t input_count,
                                                         const uint32_t *inputs, uint32_t output_count,
                                                         const uint32_t *outputs) {
  REQUIRE(inputs && outputs, UNEXPECTED_NULL);
  REQUIRE_UNFINISHED(model);
  int code = mark_ends(model, &model->inputs, inputs, input_count, INPUT);
  return code ? code : mark_ends(model, &model->outputs, outputs, output_count, OUTPUT);
}

EXPORT int ANeuralNetworksModel_finish(Model *model) {
  REQUIRE_UNFINISHED(model);
  model->finished = true;
  if (adder_vouches_for(model)) return NO_ERROR;
  /* The rules for a whole graph exist in Python, so the CPU's process applies them for the runtime. */
  Parcel reply;
  model->invalid = transact(cpu_device(), &(Request){.call = VALIDATE, .model = model}, &reply) == BAD_DATA;
  free(reply.bytes);
  return model->invalid ? BAD_DATA : NO_ERROR;
}

#if LAB_API >= 28
EXPORT int ANeuralNetworksModel_relaxComputationFloat32toFloat16(Model *model, bool allow) {
  REQUIRE_UNFINISHED(model);
  model->relaxed = allow;
  return NO_ERROR;
}
#endif

#if LAB_API >= 29
typedef struct {
  uint32_t axis, count;
  const float *scales;
} PerChannel;

EXPORT int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(Model *model, int32_t index,
                                                                    const PerChannel *channels) {
  REQUIRE(channels, UNEXPECTED_NULL);
  REQUIRE_UNFINISHED(model);
  Operand *operand = operand_at(model, index);
  REQUIRE(operand && operand->type == PER_CHANNEL_TYPE && channels->axis < operand->shape.count, BAD_DATA);
  REQUIRE(channels->scales && channels->count == operand->shape.items[channels->axis], BAD_DATA);
  operand->channel_axis = channels->axis;
  set_words(&operand->channel_scales, channels->scales, channels->count);
  return NO_ERROR;
}
#endif

#if LAB_API >= 30
EXPORT int ANeuralNetworksModel_setOperandValueFromModel(Model *model, int32_t index, const Model *graph) {
  REQUIRE(graph, UNEXPECTED_NULL);
  REQUIRE_UNFINISHED(model);
  REQUIRE(graph->finished && !graph->invalid, BAD_STATE);
  Operand *operand = operand_at(model, index);
  REQUIRE(operand && operand->type == MODEL_TYPE && operand->lifetime != INPUT && operand->lifetime != OUTPUT,
          BAD_DATA);
  operand->lifetime = SUBGRAPH;
  operand->graph = graph;
  return NO_ERROR;
}
#endif
