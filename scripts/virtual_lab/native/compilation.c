/* ANeuralNetworksCompilation */
#include <sys/stat.h>

#include "nnapi.h"

#define REQUIRE_UNFINISHED(compilation)  \
  REQUIRE(compilation, UNEXPECTED_NULL); \
  REQUIRE(!compilation->finished, BAD_STATE)

/* Without `devices`, every device is a candidate. */
static int create(const Model *model, const Device *const *devices, uint32_t count, Compilation **result) {
  REQUIRE(model && result, UNEXPECTED_NULL);
  *result = NULL;
  REQUIRE(model->finished && !model->invalid, BAD_STATE);
  Compilation *compilation = *result = zeroed(sizeof *compilation);
  compilation->model = model;
  compilation->explicit_devices = devices;
  compilation->candidate_count = count;
  compilation->candidates = zeroed(count * sizeof *devices);
  for (uint32_t i = 0; i < count; i++) compilation->candidates[i] = devices ? devices[i] : device_at(i);
  return NO_ERROR;
}

/* The file only marks that its token has been seen: the driver compiles either way. As Android's runtime does,
   this makes the file whatever the driver writes there, and tells only the log whether it was loaded. */
static void use_cache(const char *file) {
  struct stat found;
  bool hit = !stat(file, &found) && found.st_size;
  trace(hit ? "cache hit" : "cache miss");
  trace(file);
  log_append("main", hit ? 'I' : 'E', "Manager",
             hit ? "prepareModelFromCache: successfully prepared model from cache" : "prepareModelFromCache failure");
  int fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (fd >= 0 && !drivers_lack("saving") && write(fd, "compiled", 8) < 0) trace("the cache cannot be written");
  if (fd >= 0) close(fd);
}

static int compile_on(Compilation *compilation, const Device *device) {
  /* Vendors' libraries print into their caller's streams. */
  printf("%s: compiling\n", device->name);
  fflush(stdout);
  fprintf(stderr, "%s: warning: no tuning data was found\n", device->name);
  if (compilation->cache_file && !drivers_lack("cache")) use_cache(compilation->cache_file);
  Parcel reply;
  int code = transact(device, &(Request){.call = COMPILE, .model = compilation->model}, &reply);
  if (code == NO_ERROR) {
    compilation->device = device;
    compilation->token = take_word(&reply);
  }
  free(reply.bytes);
  return code;
}

EXPORT int ANeuralNetworksCompilation_create(const Model *model, Compilation **compilation) {
  return create(model, NULL, device_count(), compilation);
}

EXPORT void ANeuralNetworksCompilation_free(Compilation *compilation) {
  if (!compilation) return;
  free(compilation->candidates);
  free(compilation->cache_file);
  free(compilation);
}

EXPORT int ANeuralNetworksCompilation_setPreference(Compilation *compilation, int32_t preference) {
  REQUIRE_UNFINISHED(compilation);
  REQUIRE(preference >= 0 && preference <= 2, BAD_DATA);
  return NO_ERROR;
}

EXPORT int ANeuralNetworksCompilation_finish(Compilation *compilation) {
  REQUIRE_UNFINISHED(compilation);
  compilation->finished = true;
  int code = BAD_DATA;
  for (uint32_t i = 0; i < compilation->candidate_count && code != NO_ERROR; i++) {
    code = compile_on(compilation, compilation->candidates[i]);
    if (compilation->explicit_devices && code != BAD_DATA) break;
  }
  return code;
}

#if LAB_API >= 29
EXPORT int ANeuralNetworksCompilation_createForDevices(const Model *model, const Device *const *devices,
                                                       uint32_t count, Compilation **compilation) {
  REQUIRE(devices, UNEXPECTED_NULL);
  REQUIRE(are_devices(devices, count), BAD_DATA);
  return create(model, devices, count, compilation);
}

EXPORT int ANeuralNetworksCompilation_setCaching(Compilation *compilation, const char *folder,
                                                 const uint8_t *token) {
  enum { TOKEN_SIZE = 32 };
  TRACE();
  REQUIRE(folder && token, UNEXPECTED_NULL);
  REQUIRE_UNFINISHED(compilation);
  char *end = compilation->cache_file = resized(compilation->cache_file, strlen(folder) + 2 * TOKEN_SIZE + 2);
  end += sprintf(end, "%s/", folder);
  for (int i = 0; i < TOKEN_SIZE; i++) end += sprintf(end, "%02x", token[i]);
  return NO_ERROR;
}
#endif

#if LAB_API >= 30
EXPORT int ANeuralNetworksCompilation_setPriority(Compilation *compilation, int priority) {
  REQUIRE_UNFINISHED(compilation);
  REQUIRE(priority == 90 || priority == 100 || priority == 110, BAD_DATA);
  return NO_ERROR;
}

EXPORT int ANeuralNetworksCompilation_setTimeout(Compilation *compilation, uint64_t nanoseconds) {
  (void)nanoseconds;
  REQUIRE_UNFINISHED(compilation);
  REQUIRE(compilation->explicit_devices && compilation->candidate_count == 1, BAD_DATA);
  return NO_ERROR;
}
#endif
