/* What the parts of the lab's libneuralnetworks.so share. It is built once for each LAB_API. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "log.h"

#define FEATURE_LEVEL (LAB_API <= 31 ? LAB_API : 1000007 + LAB_API - 32)

enum {
  NO_ERROR = 0,
  UNEXPECTED_NULL = 3,
  BAD_DATA = 4,
  OP_FAILED = 5,
  BAD_STATE = 6,
  UNMAPPABLE = 7,
  OUTPUT_INSUFFICIENT_SIZE = 8,
  UNAVAILABLE_DEVICE = 9,
  DEAD_OBJECT = 14,
};

enum { PER_CHANNEL_TYPE = 11, MODEL_TYPE = 15 };

/* Returns `code` from the calling function unless the condition holds, and logs why. */
#define REQUIRE(condition, code)                                  \
  do {                                                            \
    if (!(condition)) return refusal(__func__, #condition, code); \
  } while (0)

/* Logs the call, so that a test can see which way a model was run. */
#define TRACE() trace(__func__)

typedef struct {
  int32_t type;
  uint32_t rank;
  const uint32_t *extents;
  float scale;
  int32_t zero_point;
} OperandType;

typedef struct {
  uint32_t count;
  uint32_t *items;
} Words;

/* In the order of LIFETIMES in wire.py. */
typedef enum { TEMPORARY, INPUT, OUTPUT, CONSTANT, SHARED_CONSTANT, OMITTED, SUBGRAPH } Lifetime;

typedef struct Model Model;
typedef struct Compilation Compilation;

/* An input or output of a compilation. */
typedef struct {
  const Compilation *compilation;
  Lifetime side;
  uint32_t position;
} Role;

/* Device memory is the kind that has a role. */
typedef struct {
  uint8_t *start;
  size_t size;
  bool writable, initialised;
  Role role;
} Memory;

typedef struct {
  int32_t type;
  Words shape;
  float scale;
  int32_t zero_point;
  uint32_t channel_axis;
  Words channel_scales; /* the bits of floats */
  Lifetime lifetime;
  const void *value; /* `copy`, or else memory that the caller must keep */
  void *copy;
  size_t length;
  const Model *graph;
} Operand;

typedef struct {
  int32_t type;
  Words inputs, outputs;
} Operation;

struct Model {
  Operand *operands;
  Operation *operations;
  uint32_t operand_count, operation_count;
  Words inputs, outputs;
  bool relaxed, finished, invalid;
};

typedef struct {
  char name[65];
  int32_t type;
  int64_t microseconds; /* that the adder takes to execute; negative for any other device */
} Device;

struct Compilation {
  const Model *model;
  const Device **candidates;
  uint32_t candidate_count;
  bool explicit_devices, finished;
  const Device *device; /* set once compiling has succeeded */
  uint32_t token;       /* names the compilation, and the driver process that made it */
  char *cache_file;
};

/* An execution's input or output. `buffer` is NULL for one that is omitted. */
typedef struct {
  bool set;
  Words shape;
  void *buffer;
  size_t length;
  Memory *on_device;
} Argument;

/* In the order of Call in wire.py. */
typedef enum { PING, VALIDATE, SUPPORT, COMPILE, EXECUTE } Call;

typedef struct {
  Call call;
  const Model *model;
  uint32_t token;
  const Argument *inputs, *outputs;
} Request;

typedef struct {
  uint8_t *bytes;
  size_t size, position;
} Parcel;

/* adder.c: it is the first device, if there is one. */
bool is_adder(const Device *device);
bool adder_vouches_for(const Model *model);
int adder_answer(const Device *device, const Request *request, Parcel *reply);

/* binder.c */
void use_binder(void);
int transact(const Device *device, const Request *request, Parcel *reply);
bool driver_is_alive(const Device *device);
void put_raw(Parcel *parcel, const void *bytes, size_t length);
void put_word(Parcel *parcel, uint32_t word);
uint32_t take_word(Parcel *parcel);
const void *take_bytes(Parcel *parcel, size_t *length);

/* device.c: the last device is the CPU. */
uint32_t device_count(void);
const Device *device_at(uint32_t index);
const Device *cpu_device(void);
bool are_devices(const Device *const *devices, uint32_t count);
bool drivers_lack(const char *feature);

/* memory.c */
void *region_of(const Memory *memory, size_t offset, size_t length);

/* operand.c */
void trace(const char *text);
int refusal(const char *function, const char *condition, int code);
void *resized(void *block, size_t size);
void *zeroed(size_t size);
void set_words(Words *words, const void *items, uint32_t count);
int check_type(const OperandType *type);
bool is_scalar(int32_t type);
uint64_t byte_size(int32_t type, Words shape);
