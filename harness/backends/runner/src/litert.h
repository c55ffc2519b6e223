// LiteRT's CompiledModel API as the worker uses it. Every function is looked up at run time.
#pragma once

#include "engines.h"

typedef struct LrtEnvironment LrtEnvironment;
typedef struct LrtAccelerator LrtAccelerator;
typedef struct LrtOptions LrtOptions;
typedef struct LrtModel LrtModel;
typedef struct LrtCompiled LrtCompiled;
typedef struct LrtBuffer LrtBuffer;

enum { LRT_OK = 0, LRT_MAX_RANK = 8, LRT_CPU = 1, LRT_GPU = 2 };

struct lrt_setting {
    int32_t tag;
    struct {
        int32_t type;
        union {
            int64_t number;
            const char *text;
        };
    } value;
};

struct lrt_layout {
    unsigned rank : 7, has_strides : 1;
    int32_t dimensions[LRT_MAX_RANK];
    uint32_t strides[LRT_MAX_RANK];
};

struct lrt_type {
    int32_t element;
    struct lrt_layout layout;
};

// X(result, name after "LiteRt", parameters), as ABI 1.7 has them. Other versions reuse the names.
#define LRT_FUNCTIONS(X)                                                                                          \
    X(int, CreateEnvironment, (int, const struct lrt_setting *, LrtEnvironment **))                               \
    X(int, GetNumAccelerators, (LrtEnvironment *, size_t *))                                                      \
    X(int, GetAccelerator, (LrtEnvironment *, size_t, LrtAccelerator **))                                         \
    X(int, GetAcceleratorName, (LrtAccelerator *, const char **))                                                 \
    X(int, GetAcceleratorHardwareSupport, (LrtAccelerator *, int *))                                              \
    X(int, CreateAccelerator, (LrtAccelerator **))                                                                \
    X(int, SetAcceleratorGetName, (LrtAccelerator *, int (*)(LrtAccelerator *, const char **)))                   \
    X(int, SetAcceleratorGetHardwareSupport, (LrtAccelerator *, int (*)(LrtAccelerator *, int *)))                \
    X(int, SetDelegateFunction, (LrtAccelerator *, int (*)(void *, void *, void *, void *, void **)))             \
    X(int, RegisterAccelerator, (LrtEnvironment *, LrtAccelerator *, void *, void (*)(void *)))                   \
    X(int, WrapDelegate, (void *, void (*)(void *), void **))                                                     \
    X(int, CreateOptions, (LrtOptions **))                                                                        \
    X(int, SetOptionsHardwareAccelerators, (LrtOptions *, int))                                                   \
    X(int, CreateOpaqueOptions, (const char *, const void *, void (*)(void *), void **))                          \
    X(int, AddOpaqueOptions, (LrtOptions *, void *))                                                              \
    X(void, DestroyOptions, (LrtOptions *))                                                                       \
    X(int, CreateModelFromBuffer, (LrtEnvironment *, const void *, size_t, LrtModel **))                          \
    X(void, DestroyModel, (LrtModel *))                                                                           \
    X(int, GetModelSubgraph, (LrtModel *, size_t, void **))                                                       \
    X(int, GetNumSubgraphOps, (void *, size_t *))                                                                 \
    X(int, GetSubgraphOp, (void *, size_t, void **))                                                              \
    X(int, GetOpCode, (void *, uint32_t *))                                                                       \
    X(int, GetSubgraphInput, (void *, size_t, void **))                                                           \
    X(int, GetSubgraphOutput, (void *, size_t, void **))                                                          \
    X(int, GetRankedTensorType, (void *, struct lrt_type *))                                                      \
    X(int, CreateCompiledModel, (LrtEnvironment *, LrtModel *, LrtOptions *, LrtCompiled **))                     \
    X(void, DestroyCompiledModel, (LrtCompiled *))                                                                \
    X(int, GetCompiledModelInputBufferRequirements, (LrtCompiled *, size_t, size_t, void **))                     \
    X(int, GetCompiledModelOutputBufferRequirements, (LrtCompiled *, size_t, size_t, void **))                    \
    X(int, GetCompiledModelInputTensorLayout, (LrtCompiled *, size_t, size_t, struct lrt_layout *))               \
    X(int, GetCompiledModelOutputTensorLayouts, (LrtCompiled *, size_t, size_t, struct lrt_layout *, bool))       \
    X(int, GetTensorBufferRequirementsStrides, (void *, int *, const uint32_t **))                                \
    X(int, RunCompiledModel, (LrtCompiled *, size_t, size_t, LrtBuffer **, size_t, LrtBuffer **))                 \
    X(int, CreateManagedTensorBufferFromRequirements, (LrtEnvironment *, const struct lrt_type *, void *, LrtBuffer **)) \
    X(int, GetTensorBufferPackedSize, (LrtBuffer *, size_t *))                                                    \
    X(int, LockTensorBuffer, (LrtBuffer *, uint8_t **, int))                                                      \
    X(int, UnlockTensorBuffer, (LrtBuffer *))                                                                     \
    X(void, DestroyTensorBuffer, (LrtBuffer *))

struct litert {
#define X(result, name, parameters) result(*name) parameters;
    LRT_FUNCTIONS(X)
#undef X
    LrtEnvironment *environment;  // it holds the chosen accelerator and the observer, and no other
    int hardware;                 // the chosen accelerator's
    char failure[128];            // the last call that failed
};
extern struct litert lrt;

#define LRT_TRY(name, ...) lrt_succeeded("LiteRt" #name, lrt.name(__VA_ARGS__))

static inline bool lrt_succeeded(const char *call, int status) {
    if (status != LRT_OK) snprintf(lrt.failure, sizeof lrt.failure, "%s returned status %d", call, status);
    return status == LRT_OK;
}

static inline bool lrt_fail(const char *reason) {
    snprintf(lrt.failure, sizeof lrt.failure, "%s", reason);
    return false;
}

// For what LiteRT wants to release, but does not own.
static inline void lrt_keep(void *ours) { (void)ours; }

// Asks for this hardware, with the options that OPEN gave.
bool lrt_options_create(LrtOptions **options, int hardware);

// A model, and what the accelerator made of it.
struct compilation {
    uint8_t *content;
    LrtModel *model;
    LrtOptions *options;
    LrtCompiled *compiled;
    struct buffer codes;   // a word for each of the main subgraph's nodes: its operator
    struct buffer on_cpu;  // a word for each of them that is still to be executed: its position
    bool seen, foreign;    // whether the plan was read, and whether it leaves a node that the model never had
};

bool lrt_observer_register(void);
// `compilation` starts zeroed. Returns whether the accelerator took all of the model.
bool compilation_create(struct compilation *compilation, struct blob model);
// Compiles it again as an app does, with the CPU for what the accelerator left. Returns whether that can be run.
bool compilation_with_cpu(struct compilation *compilation, struct blob model);
void compilation_free(struct compilation *compilation);
