// Folders for cached compilation. A worker holds a lock on its own, so an unlocked one is a dead worker's.
#include "nnapi.h"

#define PREFIX "npu-harness-cache-"

static const char *temporary_folder(void) {
    const char *named = getenv("TMPDIR");
    if (named && *named) return named;
    return access("/data/local/tmp", W_OK) ? "/tmp" : "/data/local/tmp";
}

static bool name_folder(struct cache *cache, const char *name) {
    return (size_t)snprintf(cache->path, sizeof cache->path, "%s/%s", temporary_folder(), name) < sizeof cache->path;
}

static bool lock_folder(struct cache *cache) {
    int fd = open(cache->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0) return false;
    bool locked = !flock(fd, LOCK_EX | LOCK_NB) && !access(cache->path, F_OK) && (cache->folder = fdopendir(fd));
    if (!locked) close(fd);
    return locked;
}

bool cache_create(struct cache *cache, struct failure *failure) {
    // Another worker's sweep can take a folder between its making and its locking.
    for (int tries = 0; tries < 3 && name_folder(cache, PREFIX "XXXXXX") && mkdtemp(cache->path); tries++) {
        if (lock_folder(cache)) return true;
        rmdir(cache->path);
    }
    return succeeded(failure, "mkdtemp", NN_OUT_OF_MEMORY);
}

bool cache_remove(struct cache *cache) {
    bool any = false;
    rewinddir(cache->folder);
    for (const struct dirent *entry; (entry = readdir(cache->folder));) any |= !unlinkat(dirfd(cache->folder), entry->d_name, 0);
    rmdir(cache->path);
    closedir(cache->folder);
    return any;
}

void cache_sweep(void) {
    DIR *parent = opendir(temporary_folder());
    if (!parent) return;
    for (const struct dirent *entry; (entry = readdir(parent));) {
        struct cache cache;
        bool ours = !strncmp(entry->d_name, PREFIX, sizeof PREFIX - 1);
        if (ours && name_folder(&cache, entry->d_name) && lock_folder(&cache)) cache_remove(&cache);
    }
    closedir(parent);
}
