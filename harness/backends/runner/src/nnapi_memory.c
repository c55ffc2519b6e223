#include "nnapi.h"

// Ashmem is what SELinux is sure to let a driver map. Plain Linux has no libandroid, so memfd serves there.
static int create_descriptor(size_t size) {
    static bool looked;
    static int (*create_ashmem)(const char *name, size_t size);
    if (!looked) {
        void *library = dlopen("libandroid.so", RTLD_LAZY);
        if (library) *(void **)&create_ashmem = dlsym(library, "ASharedMemory_create");
        looked = true;
    }
    if (create_ashmem) return create_ashmem("npu-harness", size);
    int fd = (int)syscall(SYS_memfd_create, "npu-harness", 0);
    if (fd >= 0 && ftruncate(fd, (long)size)) {
        close(fd);
        return -1;
    }
    return fd;
}

bool region_create(struct region *region, size_t size, struct failure *failure) {
    int fd = create_descriptor(size);
    void *data = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED) {
        if (fd >= 0) close(fd);
        return succeeded(failure, "mmap", NN_OUT_OF_MEMORY);
    }
    *region = (struct region){NULL, data, size, fd};
    return NN_TRY(failure, Memory_createFromFd, size, PROT_READ | PROT_WRITE, fd, 0, &region->memory);
}

void region_free(struct region *region) {
    if (region->memory) nn.Memory_free(region->memory);
    if (region->data) munmap(region->data, region->size), close(region->fd);
    *region = (struct region){0};
}

bool slot_put_on_device(struct slot *slot, const Compilation *compilation, enum side side, uint32_t position,
                        struct failure *failure) {
    MemoryDesc *description = NULL;
    bool allocated = NN_TRY(failure, MemoryDesc_create, &description) &&
                     (side == SIDE_INPUT ? NN_TRY(failure, MemoryDesc_addInputRole, description, compilation, position, 1.0f)
                                         : NN_TRY(failure, MemoryDesc_addOutputRole, description, compilation, position, 1.0f)) &&
                     NN_TRY(failure, MemoryDesc_finish, description) &&
                     NN_TRY(failure, Memory_createFromDesc, description, &slot->on_device);
    if (description && nn.MemoryDesc_free) nn.MemoryDesc_free(description);
    return allocated;
}

bool slot_bind(const struct slot *slot, Execution *execution, enum side side, uint32_t position, struct failure *failure) {
    // Device memory is always used whole, which a length of 0 says.
    const Memory *memory = slot->on_device ? slot->on_device : slot->region.memory;
    size_t size = slot->on_device ? 0 : slot->region.size;
    return side == SIDE_INPUT ? NN_TRY(failure, Execution_setInputFromMemory, execution, (int32_t)position, NULL, memory, 0, size)
                              : NN_TRY(failure, Execution_setOutputFromMemory, execution, (int32_t)position, NULL, memory, 0, size);
}

bool slot_upload(const struct slot *slot, struct failure *failure) {
    return !slot->on_device || NN_TRY(failure, Memory_copy, slot->region.memory, slot->on_device);
}

bool slot_download(const struct slot *slot, struct failure *failure) {
    return !slot->on_device || NN_TRY(failure, Memory_copy, slot->on_device, slot->region.memory);
}

void slot_free(struct slot *slot) {
    if (slot->on_device) nn.Memory_free(slot->on_device);
    slot->on_device = NULL;
    region_free(&slot->region);
}
