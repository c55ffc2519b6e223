/* ANeuralNetworksDevice, and what the runtime says of itself. */
#include <inttypes.h>
#include <pthread.h>

#include "nnapi.h"

static Device *devices;
static uint32_t total;

static void read_devices(void) {
  FILE *file = fopen("/system/etc/nnapi-devices", "re");
  for (Device device; file && fscanf(file, "%64s %d %" SCNd64, device.name, &device.type, &device.microseconds) == 3;) {
    devices = resized(devices, (total + 1) * sizeof device);
    devices[total++] = device;
  }
  if (!total) {
    fputs("this libneuralnetworks.so works only on a phone of the lab\n", stderr);
    abort();
  }
  fclose(file);
}

uint32_t device_count(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  use_binder();
  pthread_once(&once, read_devices);
  return total;
}

const Device *device_at(uint32_t index) { return index < device_count() ? &devices[index] : NULL; }

const Device *cpu_device(void) { return device_at(device_count() - 1); }

/* Whether these are one or more devices, with none twice. */
bool are_devices(const Device *const *chosen, uint32_t count) {
  uint32_t found = 0;
  for (uint32_t known = 0; known < device_count(); known++) {
    bool present = false;
    for (uint32_t i = 0; i < count; i++) present |= chosen[i] == &devices[known];
    found += present;
  }
  return count && found == count;
}

/* LAB_DRIVERS_LACK, in the caller's environment, lists optional features that no driver then has. */
bool drivers_lack(const char *feature) {
  const char *listed = getenv("LAB_DRIVERS_LACK");
  return listed && strstr(listed, feature);
}

#if LAB_API >= 29
static int64_t driver_level(void) {
  const char *level = getenv("LAB_DRIVER_LEVEL");
  return level ? atol(level) : FEATURE_LEVEL;
}

EXPORT int ANeuralNetworks_getDeviceCount(uint32_t *count) {
  REQUIRE(count, UNEXPECTED_NULL);
  *count = device_count();
  return NO_ERROR;
}

EXPORT int ANeuralNetworks_getDevice(uint32_t index, const Device **device) {
  REQUIRE(device, UNEXPECTED_NULL);
  REQUIRE(device_at(index), BAD_DATA);
  *device = device_at(index);
  return NO_ERROR;
}

#define DEVICE_GETTER(Name, Type, value)                                         \
  EXPORT int ANeuralNetworksDevice_get##Name(const Device *device, Type *answer) { \
    REQUIRE(device && answer, UNEXPECTED_NULL);                                  \
    *answer = value;                                                             \
    return NO_ERROR;                                                             \
  }

DEVICE_GETTER(Name, const char *, device->name)
DEVICE_GETTER(Type, int32_t, device->type)
DEVICE_GETTER(Version, const char *, "lab-1")
DEVICE_GETTER(FeatureLevel, int64_t, driver_level())

EXPORT int ANeuralNetworksModel_getSupportedOperationsForDevices(const Model *model, const Device *const *chosen,
                                                                 uint32_t count, bool *supported) {
  REQUIRE(model && chosen && supported, UNEXPECTED_NULL);
  REQUIRE(model->finished && !model->invalid, BAD_STATE);
  REQUIRE(are_devices(chosen, count), BAD_DATA);
  memset(supported, 0, model->operation_count);
  for (uint32_t i = 0; i < count; i++) {
    Parcel reply;
    /* As on a phone, a driver that fails to answer is taken to support nothing. */
    if (transact(chosen[i], &(Request){.call = SUPPORT, .model = model}, &reply) == NO_ERROR)
      for (uint32_t op = 0; op < model->operation_count; op++) supported[op] |= take_word(&reply) != 0;
    free(reply.bytes);
  }
  return NO_ERROR;
}
#endif

#if LAB_API >= 30
EXPORT int ANeuralNetworksDevice_wait(const Device *device) {
  enum { PATIENCE_MS = 3000, STEP_MS = 10 };
  REQUIRE(device, UNEXPECTED_NULL);
  for (int waited = 0; !driver_is_alive(device); waited += STEP_MS) {
    REQUIRE(waited < PATIENCE_MS, DEAD_OBJECT);
    usleep(STEP_MS * 1000);
  }
  return NO_ERROR;
}

EXPORT uint64_t ANeuralNetworks_getDefaultLoopTimeout(void) { return 2000000000; }

EXPORT uint64_t ANeuralNetworks_getMaximumLoopTimeout(void) { return 15000000000; }
#endif

#if LAB_API >= 31
EXPORT int64_t ANeuralNetworks_getRuntimeFeatureLevel(void) { return FEATURE_LEVEL; }
#endif
