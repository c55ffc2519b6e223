/* The adder: a driver inside the library, for measuring the harness. It runs one plain float32 ADD. */
#include "nnapi.h"

enum { ADD = 0, INT32_TYPE = 1, FLOATS_TYPE = 3 };

static bool is_like(const Operand *operand, const Operand *other, Lifetime lifetime) {
  return operand->type == FLOATS_TYPE && operand->lifetime == lifetime && operand->shape.count == other->shape.count &&
         !memcmp(operand->shape.items, other->shape.items, other->shape.count * sizeof *other->shape.items);
}

static bool are(Words indexes, uint32_t first, uint32_t count) {
  bool same = indexes.count == count;
  for (uint32_t i = 0; same && i < count; i++) same = indexes.items[i] == first + i;
  return same;
}

/* Two inputs of one known shape, no activation, and the output, in that order. Such a model is valid. */
static bool is_plain_add(const Model *model) {
  static const int32_t no_activation = 0;
  const Operand *x = model->operands;
  const Operation *op = model->operations;
  return model->operand_count == 4 && model->operation_count == 1 && op->type == ADD && are(op->inputs, 0, 3) &&
         are(op->outputs, 3, 1) && are(model->inputs, 0, 2) && are(model->outputs, 3, 1) &&
         x[0].shape.count <= 4 && byte_size(x[0].type, x[0].shape) && is_like(&x[0], x, INPUT) &&
         is_like(&x[1], x, INPUT) && is_like(&x[3], x, OUTPUT) && x[2].type == INT32_TYPE && x[2].value &&
         !memcmp(x[2].value, &no_activation, sizeof no_activation);
}

static int add(const Device *device, const Request *request, Parcel *reply) {
  const Argument *a = &request->inputs[0], *b = &request->inputs[1];
  if (!a->buffer || !b->buffer) return BAD_DATA;
  int64_t wait = device->microseconds;
  if (wait) nanosleep(&(struct timespec){wait / 1000000, wait % 1000000 * 1000}, NULL);
  put_word(reply, wait);
  put_word(reply, a->shape.count * sizeof *a->shape.items);
  for (uint32_t i = 0; i < a->shape.count; i++) put_word(reply, a->shape.items[i]);
  put_word(reply, a->length);
  for (size_t at = 0; at < a->length; at += sizeof(float)) {
    float x, y;
    memcpy(&x, (const uint8_t *)a->buffer + at, sizeof x);
    memcpy(&y, (const uint8_t *)b->buffer + at, sizeof y);
    put_raw(reply, &(float){x + y}, sizeof(float));
  }
  return NO_ERROR;
}

bool is_adder(const Device *device) { return device->microseconds >= 0; }

bool adder_vouches_for(const Model *model) { return is_adder(device_at(0)) && is_plain_add(model); }

int adder_answer(const Device *device, const Request *request, Parcel *reply) {
  bool supported = is_plain_add(request->model);
  int code = supported || request->call == SUPPORT ? NO_ERROR : BAD_DATA;
  if (request->call == SUPPORT)
    for (uint32_t i = 0; i < request->model->operation_count; i++) put_word(reply, supported);
  if (request->call == COMPILE) put_word(reply, 0);
  if (request->call == EXECUTE && supported) code = add(device, request, reply);
  *reply = (Parcel){reply->bytes, reply->position, 0};
  return code;
}
