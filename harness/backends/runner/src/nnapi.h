// The NNAPI runtime as the worker uses it. Every function is looked up at run time.
#pragma once

#include "engines.h"

typedef struct Device Device;
typedef struct Model Model;
typedef struct Memory Memory;
typedef struct Compilation Compilation;
typedef struct Execution Execution;
typedef struct Event Event;
typedef struct Burst Burst;
typedef struct MemoryDesc MemoryDesc;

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

// X(whether every job needs it, result, name after "ANeuralNetworks", parameters)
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
    X(true, int, Execution_getOutputOperandDimensions, (Execution *, int32_t, uint32_t *))                  \
    X(false, int, Execution_setInputFromMemory, (Execution *, int32_t, const struct operand_type *, const Memory *, size_t, size_t)) \
    X(false, int, Execution_setReusable, (Execution *, bool))                                               \
    X(false, int, Execution_startCompute, (Execution *, Event **))                                          \
    X(false, int, Execution_startComputeWithDependencies, (Execution *, const Event *const *, uint32_t, uint64_t, Event **)) \
    X(false, int, Execution_burstCompute, (Execution *, Burst *))                                           \
    X(false, int, Event_wait, (Event *))                                                                    \
    X(false, void, Event_free, (Event *))                                                                   \
    X(false, int, Burst_create, (Compilation *, Burst **))                                                  \
    X(false, void, Burst_free, (Burst *))                                                                   \
    X(false, int, Compilation_setCaching, (Compilation *, const char *, const uint8_t *))                   \
    X(false, int, MemoryDesc_create, (MemoryDesc **))                                                       \
    X(false, void, MemoryDesc_free, (MemoryDesc *))                                                         \
    X(false, int, MemoryDesc_addInputRole, (MemoryDesc *, const Compilation *, uint32_t, float))            \
    X(false, int, MemoryDesc_addOutputRole, (MemoryDesc *, const Compilation *, uint32_t, float))           \
    X(false, int, MemoryDesc_finish, (MemoryDesc *))                                                        \
    X(false, int, Memory_createFromDesc, (const MemoryDesc *, Memory **))                                   \
    X(false, int, Memory_copy, (const Memory *, const Memory *))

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

// Where one input or output lies. With `on_device`, the region is only the way there and back.
struct slot {
    struct region region;
    Memory *on_device;
};

enum side { SIDE_INPUT, SIDE_OUTPUT };
// Asks the compilation's driver for memory of its own.
bool slot_put_on_device(struct slot *slot, const Compilation *compilation, enum side side, uint32_t position,
                        struct failure *failure);
bool slot_bind(const struct slot *slot, Execution *execution, enum side side, uint32_t position, struct failure *failure);
bool slot_upload(const struct slot *slot, struct failure *failure);
bool slot_download(const struct slot *slot, struct failure *failure);
void slot_free(struct slot *slot);

// A private folder for one job's compilation cache.
struct cache {
    char path[512];
    DIR *folder;
};

bool cache_create(struct cache *cache, struct failure *failure);
// Returns whether it held any file.
bool cache_remove(struct cache *cache);
// Removes the folders of workers that died.
void cache_sweep(void);

// A job's graphs as NNAPI models. They point into the request, which must outlive them.
struct models {
    Model **graphs;  // referenced graphs first, the main one last
    uint32_t count, main_operations;
    struct region constants;
    size_t constants_used;
};

bool models_build(struct models *models, struct reader *job, struct failure *failure);
void models_free(struct models *models);

// In the order of _MODES in encoding.py. The other modes differ from sync in their graphs alone.
enum mode { MODE_SYNC, MODE_ASYNC, MODE_BURST, MODE_FENCED, MODE_CACHED, MODE_REUSED, MODE_DEVICE_MEMORY };
enum { TOKEN_SIZE = 32 };

// What follows a job's graphs: how to run them, and on what.
struct plan {
    enum mode mode;
    struct blob token;
    struct words capacities, poisons;
    uint32_t set_count, input_count;
    struct reader sets;  // `input_count` blobs for each set
};

// A round is one computation's outputs, as the reply gives them.
struct rounds {
    struct buffer outputs;
    uint32_t count, first_us;
};

bool plan_read(struct plan *plan, struct reader *job);
bool plan_execute(const struct plan *plan, Compilation *compilation, struct rounds *rounds, struct failure *failure);
