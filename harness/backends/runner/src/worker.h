#pragma once

#include "wire.h"

// Answers requests on `link` until it closes. Returns the process's exit status.
int serve(int link);
// Tells the supervisor which phase the current request has reached.
void announce(enum phase phase);
