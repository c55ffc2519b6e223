/* The phone's log: one file that every process appends to, a line an entry, led by its buffer's name. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define LOG_FILE "/dev/lab/log"

static inline int log_append(const char *buffer, char priority, const char *tag, const char *text) {
  struct timespec now;
  struct tm parts;
  char stamp[32], line[4400];
  clock_gettime(CLOCK_REALTIME, &now);
  strftime(stamp, sizeof stamp, "%m-%d %H:%M:%S", gmtime_r(&now.tv_sec, &parts));
  int fd = open(LOG_FILE, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (fd < 0) return -1;
  int result = 1;
  do {
    size_t length = strcspn(text, "\n");
    int size = snprintf(line, sizeof line, "%s %s.%03ld %5d %5ld %c %-8.128s: %.*s\n", buffer, stamp,
                        now.tv_nsec / 1000000, getpid(), syscall(SYS_gettid), priority, tag,
                        length < 4000 ? (int)length : 4000, text);
    if (write(fd, line, size) != size) result = -1;
    text += length + (text[length] == '\n');
  } while (*text);
  close(fd);
  return result;
}
