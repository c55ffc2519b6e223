// What a worker can load. An engine is two functions, and a row of the table in worker.c.
#pragma once

#include "wire.h"

// Both return false when the worker is of no further use.
// The reply to OPEN starts with a text, which is empty or says why the library did not load.
typedef bool engine_open(struct reader request, struct buffer *reply);
// `canary` is a job that is known to run, or NULL.
typedef bool engine_run(struct reader job, const struct reader *canary, struct buffer *reply);

engine_open nnapi_open;
engine_run nnapi_run;
engine_open tflite_open;
engine_run tflite_run;
engine_open litert_open;
engine_run litert_run;
engine_open onnx_open;
engine_run onnx_run;
