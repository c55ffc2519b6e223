// TFLite's C library as the worker uses it. Every function is looked up at run time.
#pragma once

#include "engines.h"

typedef struct TflModel TflModel;
typedef struct TflOptions TflOptions;
typedef struct TflInterpreter TflInterpreter;
typedef struct TflTensor TflTensor;

enum { TFL_OK = 0 };

// X(result, name after "TfLite", parameters). All are in the stable C API.
#define TFL_FUNCTIONS(X)                                                                                       \
    X(const char *, Version, (void))                                                                           \
    X(TflModel *, ModelCreate, (const void *, size_t))                                                         \
    X(void, ModelDelete, (TflModel *))                                                                         \
    X(TflOptions *, InterpreterOptionsCreate, (void))                                                          \
    X(void, InterpreterOptionsDelete, (TflOptions *))                                                          \
    X(void, InterpreterOptionsSetNumThreads, (TflOptions *, int32_t))                                          \
    X(void, InterpreterOptionsAddDelegate, (TflOptions *, void *))                                             \
    X(void, InterpreterOptionsSetErrorReporter, (TflOptions *, void (*)(void *, const char *, va_list), void *)) \
    X(TflInterpreter *, InterpreterCreate, (const TflModel *, const TflOptions *))                             \
    X(void, InterpreterDelete, (TflInterpreter *))                                                             \
    X(int, InterpreterAllocateTensors, (TflInterpreter *))                                                     \
    X(int, InterpreterInvoke, (TflInterpreter *))                                                              \
    X(int32_t, InterpreterGetInputTensorCount, (const TflInterpreter *))                                       \
    X(int32_t, InterpreterGetOutputTensorCount, (const TflInterpreter *))                                      \
    X(TflTensor *, InterpreterGetInputTensor, (const TflInterpreter *, int32_t))                               \
    X(TflTensor *, InterpreterGetOutputTensor, (const TflInterpreter *, int32_t))                              \
    X(int, TensorType, (const TflTensor *))                                                                    \
    X(int32_t, TensorNumDims, (const TflTensor *))                                                             \
    X(int32_t, TensorDim, (const TflTensor *, int32_t))                                                        \
    X(size_t, TensorByteSize, (const TflTensor *))                                                             \
    X(uint8_t *, TensorData, (const TflTensor *))

struct tflite {
#define X(result, name, parameters) result(*name) parameters;
    TFL_FUNCTIONS(X)
#undef X
};
extern struct tflite tfl;

enum delegate_kind { DELEGATE_NONE, DELEGATE_NNAPI, DELEGATE_XNNPACK, DELEGATE_EXTERNAL, DELEGATE_GPU };
extern enum delegate_kind delegate_kind;

// A new instance of the delegate that OPEN named, or NULL with the reason added to `errors`.
// `driver` is for NNAPI, where NULL means the chosen one.
void *delegate_create(const char *driver, bool relaxed, struct buffer *errors);
void delegate_destroy(void *delegate);

// The GPU delegate's part of OPEN; the library that has it, or NULL with the reason in `errors`; an instance.
void gpu_read(struct reader *request);
void *gpu_library(void *main_library, struct buffer *errors);
void *gpu_create(void *(*create)(const void *options), bool relaxed);

// A model in an interpreter, with the delegate applied.
struct plan {
    uint8_t *content;
    TflModel *model;
    void *delegate;
    void *probe;
    TflInterpreter *interpreter;
    bool seen;
    struct buffer on_cpu;  // a word for each of the main subgraph's own nodes that is still to be executed
    struct buffer errors;  // text, not terminated
};

struct recipe {
    bool relaxed;
    struct blob model;
};

// `plan` starts zeroed and must not move. Returns whether there is an interpreter.
bool plan_create(struct plan *plan, struct recipe recipe, const char *driver);
void plan_free(struct plan *plan);
