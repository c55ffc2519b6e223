/* libandroid.so: shared memory. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "log.h"

EXPORT int ASharedMemory_create(const char *name, size_t size) {
  int fd = size ? memfd_create(name ? name : "ashmem", MFD_CLOEXEC) : -1;
  if (fd >= 0 && ftruncate(fd, size)) {
    close(fd);
    return -1;
  }
  return fd;
}

EXPORT size_t ASharedMemory_getSize(int fd) {
  struct stat status;
  return fstat(fd, &status) ? 0 : (size_t)status.st_size;
}
