// The part of ONNX Runtime's C API that the runner calls, and what the engine's files share.
#pragma once

#include "model_run.h"

// The first whose sessions say which provider got each node. Later versions only append to its table.
#define ORT_API_VERSION 24

typedef struct OrtStatus OrtStatus;  // NULL is success
typedef struct OrtEnv OrtEnv;
typedef struct OrtOptions OrtOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtValue OrtValue;
typedef struct OrtShape OrtShape;
typedef struct OrtMemory OrtMemory;
typedef struct OrtDevice OrtDevice;        // a provider, on one piece of hardware
typedef struct OrtPartition OrtPartition;  // nodes that went to one provider
typedef struct OrtNode OrtNode;

struct ort_allocator {
    uint32_t version;
    void *(*allocate)(struct ort_allocator *self, size_t size);
    void (*release)(struct ort_allocator *self, void *block);
    const OrtMemory *(*describe)(const struct ort_allocator *self);
    void *newer_fields[8];
};

typedef void ort_logger(void *unused, int severity, const char *category, const char *id, const char *place, const char *message);
typedef const char *const *Texts;

// The library exports one table of functions. Each row starts with its function's place there.
#define ORT_FUNCTIONS(X)                                                                                                  \
    X(1, int, GetErrorCode, (const OrtStatus *))                                                                          \
    X(2, const char *, GetErrorMessage, (const OrtStatus *))                                                              \
    X(4, OrtStatus *, CreateEnvWithCustomLogger, (ort_logger *, void *, int, const char *, OrtEnv **))                    \
    X(6, OrtStatus *, DisableTelemetryEvents, (OrtEnv *))                                                                 \
    X(8, OrtStatus *, CreateSessionFromArray, (OrtEnv *, const void *, size_t, OrtOptions *, OrtSession **))              \
    X(9, OrtStatus *, Run, (OrtSession *, void *, Texts, OrtValue **, size_t, Texts, size_t, OrtValue **))                \
    X(10, OrtStatus *, CreateSessionOptions, (OrtOptions **))                                                             \
    X(11, OrtStatus *, SetOptimizedModelFilePath, (OrtOptions *, const char *))                                           \
    X(24, OrtStatus *, SetIntraOpNumThreads, (OrtOptions *, int))                                                         \
    X(31, OrtStatus *, SessionGetOutputCount, (OrtSession *, size_t *))                                                   \
    X(37, OrtStatus *, SessionGetOutputName, (OrtSession *, size_t, struct ort_allocator *, char **))                     \
    X(49, OrtStatus *, CreateTensorWithDataAsOrtValue, (OrtMemory *, void *, size_t, int64_t *, size_t, int, OrtValue **)) \
    X(51, OrtStatus *, GetTensorMutableData, (OrtValue *, uint8_t **))                                                    \
    X(60, OrtStatus *, GetTensorElementType, (OrtShape *, int *))                                                         \
    X(61, OrtStatus *, GetDimensionsCount, (OrtShape *, size_t *))                                                        \
    X(62, OrtStatus *, GetDimensions, (OrtShape *, int64_t *, size_t))                                                    \
    X(65, OrtStatus *, GetTensorTypeAndShape, (OrtValue *, OrtShape **))                                                  \
    X(69, OrtStatus *, CreateCpuMemoryInfo, (int, int, OrtMemory **))                                                     \
    X(93, void, ReleaseStatus, (OrtStatus *))                                                                             \
    X(95, void, ReleaseSession, (OrtSession *))                                                                           \
    X(96, void, ReleaseValue, (OrtValue *))                                                                               \
    X(99, void, ReleaseTensorTypeAndShapeInfo, (OrtShape *))                                                              \
    X(100, void, ReleaseSessionOptions, (OrtOptions *))                                                                   \
    X(124, OrtStatus *, AddFreeDimensionOverrideByName, (OrtOptions *, const char *, int64_t))                            \
    X(125, OrtStatus *, GetAvailableProviders, (char ***, int *))                                                         \
    X(126, OrtStatus *, ReleaseAvailableProviders, (char **, int))                                                        \
    X(130, OrtStatus *, AddSessionConfigEntry, (OrtOptions *, const char *, const char *))                                \
    X(176, OrtStatus *, RegisterAllocator, (OrtEnv *, struct ort_allocator *))                                            \
    X(216, OrtStatus *, SessionOptionsAppendExecutionProvider, (OrtOptions *, const char *, Texts, Texts, size_t))        \
    X(297, const char *, GetKeyValue, (const void *, const char *))                                                       \
    X(301, OrtStatus *, RegisterExecutionProviderLibrary, (OrtEnv *, const char *, const char *))                         \
    X(303, OrtStatus *, GetEpDevices, (OrtEnv *, OrtDevice ***, size_t *))                                                \
    X(304, OrtStatus *, SessionOptionsAppendExecutionProvider_V2, (OrtOptions *, OrtEnv *, OrtDevice **, size_t, Texts, Texts, size_t)) \
    X(307, int, HardwareDevice_Type, (const void *))                                                                      \
    X(312, const char *, EpDevice_EpName, (OrtDevice *))                                                                  \
    X(314, const void *, EpDevice_EpMetadata, (OrtDevice *))                                                              \
    X(316, const void *, EpDevice_Device, (OrtDevice *))                                                                  \
    X(318, OrtStatus *, GetTensorSizeInBytes, (OrtValue *, size_t *))                                                     \
    X(407, OrtStatus *, Session_GetEpGraphAssignmentInfo, (OrtSession *, OrtPartition ***, size_t *))                     \
    X(408, OrtStatus *, EpAssignedSubgraph_GetEpName, (OrtPartition *, const char **))                                    \
    X(409, OrtStatus *, EpAssignedSubgraph_GetNodes, (OrtPartition *, OrtNode ***, size_t *))                             \
    X(410, OrtStatus *, EpAssignedNode_GetName, (OrtNode *, const char **))                                               \
    X(412, OrtStatus *, EpAssignedNode_GetOperatorType, (OrtNode *, const char **))

extern struct onnxruntime {
#define X(place, result, name, parameters) result(*name) parameters;
    ORT_FUNCTIONS(X)
#undef X
    void *library;
    OrtEnv *environment;
    OrtMemory *memory;
    OrtDevice **devices;
    size_t device_count;
    int code;               // of the last failure
    struct buffer failure;  // its text, terminated
} ort;

// These note a failure in `ort`, and then return false.
bool ort_check(OrtStatus *status);
bool ort_fail(const char *message);
#define ORT_TRY(name, ...) ort_check(ort.name(__VA_ARGS__))

// Adds the warnings and errors since the last call, as a text.
void ort_take_log(struct buffer *to);

// onnx_memory.c: where sessions get the CPU's memory. While `ort_poison` is not 0, each new block is full of it.
extern struct ort_allocator ort_allocator;
extern uint32_t ort_poison;

// onnx_session.c: what the host wants of a session, and what came of it.
struct recipe {
    const char *provider;
    uint32_t device;       // a plug-in's, counting from 1
    const char *function;  // or one that the library exports for this provider alone
    uint32_t flags;        // its argument
    struct reader options, config, extents;
    const char *retry_after;  // a failure with these words earns a second try
    struct reader retry_config;
    bool saves_graph;
};

struct session {
    OrtSession *handle;
    bool retried, is_ready;
    uint32_t partition_count, partitions_elsewhere;
    struct buffer partitions;  // as the reply has them
    struct buffer graph;       // the optimised model
};

void recipe_read(struct recipe *recipe, struct reader *from);
bool session_create(struct session *session, const struct recipe *recipe, struct blob model);
void session_free(struct session *session);
