/* ANeuralNetworksMemory: shared memory, and device memory with one role. */
#include <sys/mman.h>

#include "nnapi.h"

/* NULL if the memory has no such region. Device memory has none: it is used whole. */
void *region_of(const Memory *memory, size_t offset, size_t length) {
  if (memory->role.compilation) return NULL;
  return offset <= memory->size && length <= memory->size - offset ? memory->start + offset : NULL;
}

EXPORT int ANeuralNetworksMemory_createFromFd(size_t size, int protection, int fd, size_t offset,
                                              Memory **memory) {
  REQUIRE(memory, UNEXPECTED_NULL);
  *memory = NULL;
  REQUIRE(size && fd >= 0, BAD_DATA);
  void *start = mmap(NULL, size, protection, MAP_SHARED, fd, offset);
  REQUIRE(start != MAP_FAILED, UNMAPPABLE);
  *memory = zeroed(sizeof **memory);
  **memory = (Memory){.start = start, .size = size, .writable = protection & PROT_WRITE, .initialised = true};
  return NO_ERROR;
}

EXPORT void ANeuralNetworksMemory_free(Memory *memory) {
  if (memory) munmap(memory->start, memory->size);
  free(memory);
}

#if LAB_API >= 30
typedef struct {
  Role role;
  uint64_t size;
  bool finished;
} Description;

static int add_role(Description *description, Role role, float frequency) {
  REQUIRE(description && role.compilation, UNEXPECTED_NULL);
  REQUIRE(!description->finished && role.compilation->device, BAD_STATE);
  const Model *model = role.compilation->model;
  Words ends = role.side == INPUT ? model->inputs : model->outputs;
  REQUIRE(role.position < ends.count && frequency > 0 && frequency <= 1, BAD_DATA);
  REQUIRE(!description->role.compilation, BAD_DATA);
  const Operand *operand = &model->operands[ends.items[role.position]];
  description->role = role;
  description->size = byte_size(operand->type, operand->shape);
  return NO_ERROR;
}

EXPORT int ANeuralNetworksMemoryDesc_create(Description **description) {
  REQUIRE(description, UNEXPECTED_NULL);
  *description = zeroed(sizeof **description);
  return NO_ERROR;
}

EXPORT void ANeuralNetworksMemoryDesc_free(Description *description) { free(description); }

EXPORT int ANeuralNetworksMemoryDesc_addInputRole(Description *description, const Compilation *compilation,
                                                  uint32_t position, float frequency) {
  return add_role(description, (Role){compilation, INPUT, position}, frequency);
}

EXPORT int ANeuralNetworksMemoryDesc_addOutputRole(Description *description, const Compilation *compilation,
                                                   uint32_t position, float frequency) {
  return add_role(description, (Role){compilation, OUTPUT, position}, frequency);
}

EXPORT int ANeuralNetworksMemoryDesc_finish(Description *description) {
  REQUIRE(description, UNEXPECTED_NULL);
  REQUIRE(!description->finished, BAD_STATE);
  REQUIRE(description->role.compilation, BAD_DATA);
  description->finished = true;
  return NO_ERROR;
}

EXPORT int ANeuralNetworksMemory_createFromDesc(const Description *description, Memory **memory) {
  TRACE();
  REQUIRE(description && memory, UNEXPECTED_NULL);
  *memory = NULL;
  REQUIRE(description->finished, BAD_STATE);
  REQUIRE(description->size && !drivers_lack("device-memory"), OP_FAILED);
  void *start = mmap(NULL, description->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(start != MAP_FAILED, OP_FAILED);
  *memory = zeroed(sizeof **memory);
  **memory = (Memory){.start = start, .size = description->size, .writable = true, .role = description->role};
  return NO_ERROR;
}

EXPORT int ANeuralNetworksMemory_copy(const Memory *from, Memory *to) {
  TRACE();
  REQUIRE(from && to, UNEXPECTED_NULL);
  REQUIRE(from->initialised && to->writable && from->size == to->size, BAD_DATA);
  memmove(to->start, from->start, from->size);
  to->initialised = true;
  return NO_ERROR;
}
#endif
