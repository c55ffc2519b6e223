// The NNAPI runtime as the worker uses it. Every function is looked up at run time.
#pragma once

#include "engines.h"

typedef struct Device Device;
typedef struct Model Model;
typedef struct Memory Memory;
typedef struct Compilation Compilation;
typedef struct Execution Execution;

enum { NN_OK = 0, NN_OUT_OF_MEMORY = 1, NN_INSUFFICIENT_SIZE = 8, NN_DEAD_OBJECT = 14 };
enum { NN_ABSENT = -1 };  // ours: this runtime lacks the function

struct operand_type {
    int32_t type;
    uint32_t rank;
    const uint32_t *dimensions;
    float scale;
    int32_t zero_point;
};

struct channel_scales {
    uint32_t axis, count;
    const float *scales;
};

// X(whether API 29 has it, result, name after "ANeuralNetworks", parameters)
#define NN_FUNCTIONS(X)                                                                                     \
    X(true, int, _getDeviceCount, (uint32_t *))                                                             \
    X(true, int, _getDevice, (uint32_t, Device **))                                                         \
    X(false, int64_t, _getRuntimeFeatureLevel, (void))                                                      \
    X(true, int, Device_getName, (const Device *, const char **))                                           \
    X(true, int, Device_getVersion, (const Device *, const char **))                                        \
    X(true, int, Device_getType, (const Device *, int32_t *))                                               \
    X(true, int, Device_getFeatureLevel, (const Device *, int64_t *))                                       \
    X(false, int, Device_wait, (const Device *))                                                            \
    X(true, int, Memory_createFromFd, (size_t, int, int, size_t, Memory **))                                \
    X(true, void, Memory_free, (Memory *))                                                                  \
    X(true, int, Model_create, (Model **))                                                                  \
    X(true, void, Model_free, (Model *))                                                                    \
    X(true, int, Model_addOperand, (Model *, const struct operand_type *))                                  \
    X(true, int, Model_setOperandSymmPerChannelQuantParams, (Model *, int32_t, const struct channel_scales *)) \
    X(true, int, Model_setOperandValue, (Model *, int32_t, const void *, size_t))                           \
    X(true, int, Model_setOperandValueFromMemory, (Model *, int32_t, const Memory *, size_t, size_t))       \
    X(false, int, Model_setOperandValueFromModel, (Model *, int32_t, const Model *))                        \
    X(true, int, Model_addOperation, (Model *, int32_t, uint32_t, const uint32_t *, uint32_t, const uint32_t *)) \
    X(true, int, Model_identifyInputsAndOutputs, (Model *, uint32_t, const uint32_t *, uint32_t, const uint32_t *)) \
    X(true, int, Model_relaxComputationFloat32toFloat16, (Model *, bool))                                   \
    X(true, int, Model_finish, (Model *))                                                                   \
    X(true, int, Model_getSupportedOperationsForDevices, (const Model *, const Device *const *, uint32_t, bool *)) \
    X(true, int, Compilation_createForDevices, (Model *, const Device *const *, uint32_t, Compilation **))  \
    X(true, int, Compilation_finish, (Compilation *))                                                       \
    X(true, void, Compilation_free, (Compilation *))                                                        \
    X(true, int, Execution_create, (Compilation *, Execution **))                                           \
    X(true, void, Execution_free, (Execution *))                                                            \
    X(true, int, Execution_setInput, (Execution *, int32_t, const struct operand_type *, const void *, size_t)) \
    X(true, int, Execution_setOutputFromMemory, (Execution *, int32_t, const struct operand_type *, const Memory *, size_t, size_t)) \
    X(true, int, Execution_compute, (Execution *))                                                          \
    X(true, int, Execution_getOutputOperandRank, (Execution *, int32_t, uint32_t *))                        \
    X(true, int, Execution_getOutputOperandDimensions, (Execution *, int32_t, uint32_t *))

struct runtime {
#define X(required, result, name, parameters) result(*name) parameters;
    NN_FUNCTIONS(X)
#undef X
    const Device *device;  // the only one that anything is compiled for
};
extern struct runtime nn;

// The first call of a job that failed. Calls after it are not made.
struct failure {
    int code;
    const char *call;
};

#define NN_TRY(failure, name, ...) \
    ((failure)->code == NN_OK && succeeded(failure, "ANeuralNetworks" #name, nn.name ? nn.name(__VA_ARGS__) : NN_ABSENT))

static inline bool succeeded(struct failure *failure, const char *call, int code) {
    if (code != NN_OK) *failure = (struct failure){code, call};
    return code == NN_OK;
}

// Memory that the driver's process maps too.
struct region {
    Memory *memory;
    uint8_t *data;
    size_t size;
    int fd;
};

enum { REGION_ALIGNMENT = 64 };
static inline size_t aligned(size_t size) { return (size + REGION_ALIGNMENT - 1) & ~(size_t)(REGION_ALIGNMENT - 1); }
bool region_create(struct region *region, size_t size, struct failure *failure);
void region_free(struct region *region);

// A job's graphs as NNAPI models. They point into the request, which must outlive them.
struct models {
    Model **graphs;  // referenced graphs first, the main one last
    uint32_t count, main_operations;
    struct region constants;
    size_t constants_used;
};

bool models_build(struct models *models, struct reader *job, struct failure *failure);
void models_free(struct models *models);
