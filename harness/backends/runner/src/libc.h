// The part of libc that the runner uses. Zig has no bionic headers, so Android builds declare it here;
// build.py makes its stub libraries from these declarations.
#pragma once

#ifndef __ANDROID__
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64  // or a 32-bit readdir fails on a file system with 64-bit numbers
#endif

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef __ANDROID__

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#else

typedef __PTRDIFF_TYPE__ ssize_t;
typedef int pid_t;
struct timespec { long tv_sec, tv_nsec; };
struct pollfd { int fd; short events, revents; };
struct dirent { uint64_t d_ino, d_off; uint16_t d_reclen; uint8_t d_type; char d_name[256]; };
typedef struct DIR DIR;
typedef struct { int32_t opaque[10]; } pthread_mutex_t;

enum { EINTR = 4, EAGAIN = 11 };
enum { POLLIN = 1, POLLOUT = 4, POLLHUP = 16 };
enum { PROT_READ = 1, PROT_WRITE = 2, MAP_SHARED = 1 };
enum { AF_UNIX = 1, SOCK_STREAM = 1, SOCK_CLOEXEC = 02000000, MSG_DONTWAIT = 0x40, MSG_NOSIGNAL = 0x4000 };
enum { O_RDONLY = 0, CLOCK_MONOTONIC = 1, SIGKILL = 9, WNOHANG = 1, PR_SET_PDEATHSIG = 1 };
enum { F_OK = 0, W_OK = 2, LOCK_EX = 2, LOCK_NB = 4 };
#define MAP_FAILED ((void *)-1)
#define RTLD_LAZY 1
#define errno (*__errno())

#if defined(__aarch64__)
#define SYS_memfd_create 279
#elif defined(__x86_64__)
#define SYS_memfd_create 319
#else
#define SYS_memfd_create 385
#endif

#if defined(__x86_64__)
enum { O_DIRECTORY = 0200000, O_NOFOLLOW = 0400000 };
#else
enum { O_DIRECTORY = 040000, O_NOFOLLOW = 0100000 };
#endif

void __libc_init(void *raw_args, void (*on_exit)(void), int (*main)(int, char **), void *structors);
int *__errno(void);
_Noreturn void exit(int status);
_Noreturn void _exit(int status);
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *block, size_t size);
void free(void *block);
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
int strcmp(const char *a, const char *b);
size_t strlen(const char *text);
int snprintf(char *to, size_t size, const char *format, ...);
int vsnprintf(char *to, size_t size, const char *format, va_list arguments);
int open(const char *path, int flags, ...);
int close(int fd);
int strncmp(const char *a, const char *b, size_t size);
char *getenv(const char *name);
int setenv(const char *name, const char *value, int overwrite);
int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int access(const char *path, int mode);
char *mkdtemp(char *pattern);
int rmdir(const char *path);
int unlinkat(int folder, const char *name, int flags);
int flock(int fd, int operation);
DIR *opendir(const char *path);
DIR *fdopendir(int fd);
struct dirent *readdir(DIR *folder);
void rewinddir(DIR *folder);
int dirfd(DIR *folder);
int closedir(DIR *folder);
int dup2(int from, int to);
int pipe(int fds[2]);
int ftruncate(int fd, long size);
ssize_t read(int fd, void *to, size_t size);
ssize_t write(int fd, const void *from, size_t size);
int socketpair(int domain, int type, int protocol, int fds[2]);
ssize_t send(int fd, const void *from, size_t size, int flags);
int poll(struct pollfd *fds, unsigned count, int timeout_ms);
void *mmap(void *address, size_t size, int protection, int flags, int fd, long offset);
int munmap(void *address, size_t size);
pid_t fork(void);
pid_t waitpid(pid_t pid, int *status, int options);
int kill(pid_t pid, int signal);
int prctl(int option, ...);
long syscall(long number, ...);
int clock_gettime(int clock, struct timespec *now);
void *dlopen(const char *path, int flags);
void *dlsym(void *library, const char *name);
char *dlerror(void);

#endif

static inline uint64_t now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint32_t)now.tv_nsec / 1000;
}

static inline int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + (uint32_t)now.tv_nsec / 1000000;
}
