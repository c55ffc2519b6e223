/* ANeuralNetworksExecution, with its events, bursts and fences. */
#include <pthread.h>

#include "nnapi.h"

typedef struct {
  const Compilation *compilation;
  const Model *model;
  uint32_t input_count, output_count;
  Argument *inputs, *outputs;
  Words *shapes; /* of the outputs that were computed */
  _Atomic enum { PREPARING, COMPUTING, COMPLETE } state;
  int code;
  bool reusable, padded, timed, has_arguments;
  uint64_t nanoseconds;
} Execution;

typedef struct {
  Execution *execution;
  pthread_t thread;
  pthread_mutex_t lock;
  bool joined;
  int code;
} Event;

#define REQUIRE_PREPARING(execution)   \
  REQUIRE(execution, UNEXPECTED_NULL); \
  REQUIRE(execution->state == PREPARING, BAD_STATE)

/* A type given with an argument can only fill in extents that the model left unknown. */
static bool refines(const OperandType *type, const Operand *operand) {
  if (type->type != operand->type || type->scale != operand->scale || type->zero_point != operand->zero_point)
    return false;
  if (operand->shape.count && operand->shape.count != type->rank) return false;
  for (uint32_t i = 0; i < operand->shape.count; i++)
    if (operand->shape.items[i] && operand->shape.items[i] != type->extents[i]) return false;
  return true;
}

static int set_argument(Execution *execution, Lifetime side, int32_t position, const OperandType *type,
                        const void *buffer, size_t length) {
  REQUIRE(buffer || !length, UNEXPECTED_NULL);
  REQUIRE_PREPARING(execution);
  Words ends = side == INPUT ? execution->model->inputs : execution->model->outputs;
  REQUIRE(position >= 0 && (uint32_t)position < ends.count && length < UINT32_MAX, BAD_DATA);
  const Operand *operand = &execution->model->operands[ends.items[position]];
  Argument *argument = &(side == INPUT ? execution->inputs : execution->outputs)[position];
  REQUIRE(!argument->set, BAD_STATE);
  REQUIRE(!type || (!check_type(type) && refines(type, operand)), BAD_DATA);
  Words shape = type ? (Words){type->rank, (uint32_t *)type->extents} : operand->shape;
  uint64_t needed = buffer ? byte_size(operand->type, shape) : 0;
  REQUIRE(needed || !buffer || side == OUTPUT, BAD_DATA);
  REQUIRE(!needed || length == needed || (execution->padded && length > needed), BAD_DATA);
  if (buffer && !needed) trace("an output's size is left to the driver");
  *argument = (Argument){.set = true, .buffer = (void *)buffer, .length = needed ? needed : length};
  set_words(&argument->shape, shape.items, shape.count);
  execution->has_arguments = true;
  return NO_ERROR;
}

static int set_from_device(Execution *execution, Lifetime side, int32_t position, const OperandType *type,
                           Memory *memory) {
  REQUIRE(execution, UNEXPECTED_NULL);
  Role role = memory->role;
  REQUIRE(role.compilation == execution->compilation && role.side == side && (int32_t)role.position == position, BAD_DATA);
  int code = set_argument(execution, side, position, type, memory->start, memory->size);
  if (!code) (side == INPUT ? execution->inputs : execution->outputs)[position].on_device = memory;
  if (!code) trace(side == INPUT ? "an input is in device memory" : "an output is in device memory");
  return code;
}

static int set_from_memory(Execution *execution, Lifetime side, int32_t position, const OperandType *type,
                           const Memory *memory, size_t offset, size_t length) {
  REQUIRE(memory, UNEXPECTED_NULL);
  if (memory->role.compilation && !offset && !length)
    return set_from_device(execution, side, position, type, (Memory *)memory);
  REQUIRE(region_of(memory, offset, length) && (side == INPUT || memory->writable), BAD_DATA);
  return set_argument(execution, side, position, type, region_of(memory, offset, length), length);
}

static void take_outputs(Execution *execution, Parcel *reply) {
  execution->nanoseconds = take_word(reply) * UINT64_C(1000);
  for (uint32_t i = 0; i < execution->output_count; i++) {
    size_t length;
    const void *bytes = take_bytes(reply, &length);
    set_words(&execution->shapes[i], bytes, length / sizeof(uint32_t));
    bytes = take_bytes(reply, &length);
    if (length && length <= execution->outputs[i].length) memcpy(execution->outputs[i].buffer, bytes, length);
  }
}

static bool has_shapes(int code) { return code == NO_ERROR || code == OUTPUT_INSUFFICIENT_SIZE; }

static int execute_on(Execution *execution, const Device *device, uint32_t token) {
  Parcel reply;
  Request request = {EXECUTE, execution->model, token, execution->inputs, execution->outputs};
  int code = transact(device, &request, &reply);
  if (has_shapes(code) && reply.position == reply.size) code = OP_FAILED;
  if (has_shapes(code)) take_outputs(execution, &reply);
  free(reply.bytes);
  return code;
}

static int begin(Execution *execution) {
  REQUIRE(execution, UNEXPECTED_NULL);
  REQUIRE(execution->state == PREPARING || (execution->state == COMPLETE && execution->reusable), BAD_STATE);
  for (uint32_t i = 0; i < execution->input_count; i++) REQUIRE(execution->inputs[i].set, BAD_DATA);
  for (uint32_t i = 0; i < execution->output_count; i++) REQUIRE(execution->outputs[i].set, BAD_DATA);
  for (uint32_t i = 0; i < execution->input_count; i++)
    REQUIRE(!execution->inputs[i].on_device || execution->inputs[i].on_device->initialised, OP_FAILED);
  execution->state = COMPUTING;
  return NO_ERROR;
}

static int compute(Execution *execution) {
  const Compilation *compilation = execution->compilation;
  int code = execute_on(execution, compilation->device, compilation->token);
  if (!has_shapes(code) && !compilation->explicit_devices && compilation->device != cpu_device())
    code = execute_on(execution, cpu_device(), 0);
  for (uint32_t i = 0; i < execution->output_count; i++)
    if (execution->outputs[i].on_device) execution->outputs[i].on_device->initialised = code == NO_ERROR;
  execution->code = code;
  execution->state = COMPLETE;
  return code;
}

static void *compute_for(void *argument) {
  Event *event = argument;
  event->code = compute(event->execution);
  return NULL;
}

EXPORT int ANeuralNetworksExecution_create(const Compilation *compilation, Execution **result) {
  TRACE();
  REQUIRE(compilation && result, UNEXPECTED_NULL);
  *result = NULL;
  REQUIRE(compilation->device, BAD_STATE);
  Execution *execution = *result = zeroed(sizeof *execution);
  execution->compilation = compilation;
  execution->model = compilation->model;
  execution->input_count = compilation->model->inputs.count;
  execution->output_count = compilation->model->outputs.count;
  execution->inputs = zeroed(execution->input_count * sizeof(Argument));
  execution->outputs = zeroed(execution->output_count * sizeof(Argument));
  execution->shapes = zeroed(execution->output_count * sizeof(Words));
  return NO_ERROR;
}

EXPORT void ANeuralNetworksExecution_free(Execution *execution) {
  if (!execution || execution->state == COMPUTING) return;
  for (uint32_t i = 0; i < execution->input_count; i++) free(execution->inputs[i].shape.items);
  for (uint32_t i = 0; i < execution->output_count; i++) {
    free(execution->outputs[i].shape.items);
    free(execution->shapes[i].items);
  }
  free(execution->inputs);
  free(execution->outputs);
  free(execution->shapes);
  free(execution);
}

EXPORT int ANeuralNetworksExecution_setInput(Execution *execution, int32_t position, const OperandType *type,
                                             const void *buffer, size_t length) {
  return set_argument(execution, INPUT, position, type, buffer, length);
}

EXPORT int ANeuralNetworksExecution_setOutput(Execution *execution, int32_t position, const OperandType *type,
                                              void *buffer, size_t length) {
  return set_argument(execution, OUTPUT, position, type, buffer, length);
}

EXPORT int ANeuralNetworksExecution_setInputFromMemory(Execution *execution, int32_t position,
                                                       const OperandType *type, const Memory *memory,
                                                       size_t offset, size_t length) {
  return set_from_memory(execution, INPUT, position, type, memory, offset, length);
}

EXPORT int ANeuralNetworksExecution_setOutputFromMemory(Execution *execution, int32_t position,
                                                        const OperandType *type, const Memory *memory,
                                                        size_t offset, size_t length) {
  return set_from_memory(execution, OUTPUT, position, type, memory, offset, length);
}

static int start(Execution *execution, Event **result) {
  REQUIRE(result, UNEXPECTED_NULL);
  *result = NULL;
  int code = begin(execution);
  if (code) return code;
  Event *event = *result = zeroed(sizeof *event);
  event->execution = execution;
  if (pthread_mutex_init(&event->lock, NULL) || pthread_create(&event->thread, NULL, compute_for, event)) abort();
  return NO_ERROR;
}

EXPORT int ANeuralNetworksExecution_startCompute(Execution *execution, Event **event) {
  TRACE();
  return start(execution, event);
}

static int join(Event *event) {
  pthread_mutex_lock(&event->lock);
  if (!event->joined) pthread_join(event->thread, NULL);
  event->joined = true;
  pthread_mutex_unlock(&event->lock);
  return event->code;
}

EXPORT int ANeuralNetworksEvent_wait(Event *event) {
  REQUIRE(event, UNEXPECTED_NULL);
  return join(event);
}

EXPORT void ANeuralNetworksEvent_free(Event *event) {
  if (event) join(event);
  free(event);
}

#if LAB_API >= 29
typedef struct {
  const Compilation *compilation;
} Burst;

static bool has_one_device(const Execution *execution) {
  return execution->compilation->explicit_devices && execution->compilation->candidate_count == 1;
}

static int check_output(const Execution *execution, int32_t position) {
  REQUIRE(execution->state == COMPLETE && has_shapes(execution->code), BAD_STATE);
  REQUIRE(position >= 0 && (uint32_t)position < execution->output_count, BAD_DATA);
  return NO_ERROR;
}

static int sufficiency(const Execution *execution, int32_t position) {
  const Operand *operand = &execution->model->operands[execution->model->outputs.items[position]];
  const Argument *output = &execution->outputs[position];
  bool is_short = output->buffer && byte_size(operand->type, execution->shapes[position]) > output->length;
  return is_short ? OUTPUT_INSUFFICIENT_SIZE : NO_ERROR;
}

EXPORT int ANeuralNetworksExecution_compute(Execution *execution) {
  TRACE();
  int code = begin(execution);
  return code ? code : compute(execution);
}

EXPORT int ANeuralNetworksExecution_getOutputOperandRank(Execution *execution, int32_t position, uint32_t *rank) {
  REQUIRE(execution && rank, UNEXPECTED_NULL);
  int code = check_output(execution, position);
  if (code) return code;
  *rank = execution->shapes[position].count;
  return sufficiency(execution, position);
}

EXPORT int ANeuralNetworksExecution_getOutputOperandDimensions(Execution *execution, int32_t position,
                                                               uint32_t *extents) {
  REQUIRE(execution && extents, UNEXPECTED_NULL);
  int code = check_output(execution, position);
  if (code) return code;
  Words shape = execution->shapes[position];
  REQUIRE(shape.count, BAD_DATA);
  memcpy(extents, shape.items, shape.count * sizeof *extents);
  return sufficiency(execution, position);
}

EXPORT int ANeuralNetworksExecution_setMeasureTiming(Execution *execution, bool measure) {
  REQUIRE_PREPARING(execution);
  REQUIRE(has_one_device(execution), BAD_DATA);
  execution->timed = measure;
  return NO_ERROR;
}

EXPORT int ANeuralNetworksExecution_getDuration(const Execution *execution, int32_t kind, uint64_t *duration) {
  REQUIRE(execution && duration, UNEXPECTED_NULL);
  REQUIRE(kind >= 0 && kind <= (LAB_API >= 30 ? 3 : 1), BAD_DATA);
  *duration = UINT64_MAX;
  REQUIRE(execution->state == COMPLETE && execution->code == NO_ERROR, BAD_STATE);
  /* The odd kinds are time in the driver. There is no hardware to time. */
  if (execution->timed && kind % 2) *duration = execution->nanoseconds;
  return NO_ERROR;
}

EXPORT int ANeuralNetworksBurst_create(const Compilation *compilation, Burst **burst) {
  REQUIRE(compilation && burst, UNEXPECTED_NULL);
  REQUIRE(compilation->device, BAD_STATE);
  *burst = zeroed(sizeof **burst);
  (*burst)->compilation = compilation;
  return NO_ERROR;
}

EXPORT void ANeuralNetworksBurst_free(Burst *burst) { free(burst); }

EXPORT int ANeuralNetworksExecution_burstCompute(Execution *execution, Burst *burst) {
  TRACE();
  REQUIRE(execution && burst, UNEXPECTED_NULL);
  REQUIRE(burst->compilation == execution->compilation, BAD_DATA);
  int code = begin(execution);
  return code ? code : compute(execution);
}
#endif

#if LAB_API >= 30
/* There are no sync fences to hand to a driver, so the dependencies are awaited here. */
EXPORT int ANeuralNetworksExecution_startComputeWithDependencies(Execution *execution, Event *const *dependencies,
                                                                 uint32_t count, uint64_t nanoseconds, Event **event) {
  TRACE();
  REQUIRE(execution && event && (dependencies || !count), UNEXPECTED_NULL);
  *event = NULL;
  REQUIRE(!nanoseconds || has_one_device(execution), BAD_DATA);
  for (uint32_t i = 0; i < execution->output_count; i++) {
    int32_t type = execution->model->operands[execution->model->outputs.items[i]].type;
    REQUIRE(!execution->outputs[i].buffer || byte_size(type, execution->outputs[i].shape), BAD_DATA);
  }
  for (uint32_t i = 0; i < count; i++) {
    REQUIRE(dependencies[i], UNEXPECTED_NULL);
    REQUIRE(join(dependencies[i]) == NO_ERROR, OP_FAILED);
  }
  return start(execution, event);
}

EXPORT int ANeuralNetworksExecution_setTimeout(Execution *execution, uint64_t nanoseconds) {
  (void)nanoseconds;
  REQUIRE_PREPARING(execution);
  REQUIRE(has_one_device(execution), BAD_DATA);
  return NO_ERROR;
}

EXPORT int ANeuralNetworksExecution_setLoopTimeout(Execution *execution, uint64_t nanoseconds) {
  (void)nanoseconds;
  REQUIRE_PREPARING(execution);
  return NO_ERROR;
}
#endif

#if LAB_API >= 31
EXPORT int ANeuralNetworksExecution_setReusable(Execution *execution, bool reusable) {
  TRACE();
  REQUIRE_PREPARING(execution);
  execution->reusable = reusable;
  return NO_ERROR;
}

EXPORT int ANeuralNetworksExecution_enableInputAndOutputPadding(Execution *execution, bool enable) {
  REQUIRE_PREPARING(execution);
  REQUIRE(!execution->has_arguments, BAD_STATE);
  execution->padded = enable;
  return NO_ERROR;
}
#endif
