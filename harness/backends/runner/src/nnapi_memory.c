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
