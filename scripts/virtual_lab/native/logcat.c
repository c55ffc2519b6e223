/* logcat: prints and follows the phone's log, in the threadtime format. */
#include <stdbool.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "log.h"

static bool want_main, want_crash;

static void fail(const char *problem) {
  fprintf(stderr, "logcat: %s\n", problem);
  exit(1);
}

static void choose_buffers(char *list) {
  for (char *name; (name = strsep(&list, ","));) {
    bool all = !strcmp(name, "all") || !strcmp(name, "default");
    if (all || !strcmp(name, "main")) want_main = true;
    if (all || !strcmp(name, "crash")) want_crash = true;
  }
}

/* The next whole entry in a chosen buffer, or NULL. */
static const char *next_entry(FILE *log) {
  static char *line;
  static size_t room;
  clearerr(log);
  for (ssize_t length; (length = getline(&line, &room, log)) > 0;) {
    if (line[length - 1] != '\n') {
      fseek(log, -length, SEEK_CUR);
      break;
    }
    if (want_main && !strncmp(line, "main ", 5)) return line + 5;
    if (want_crash && !strncmp(line, "crash ", 6)) return line + 6;
  }
  return NULL;
}

static void keep_last(FILE *log, long count) {
  long total = 0;
  while (next_entry(log)) total++;
  rewind(log);
  while (total-- > count) next_entry(log);
}

static void wait_for_more(FILE *log, int changes) {
  char events[4096];
  struct stat status;
  if (read(changes, events, sizeof events) < 0) fail("cannot follow the log");
  usleep(5000); /* entries come in bursts, and a phone's logd would not spend the host's processors on each */
  if (!fstat(fileno(log), &status) && status.st_size < ftell(log)) rewind(log); /* it was cleared */
}

int main(int argc, char **argv) {
  bool follow = true, chosen = false;
  long last = -1;
  char *end;
  for (int option; (option = getopt(argc, argv, "b:cdt:T:v:")) != -1;) {
    if (option == 'c') return truncate(LOG_FILE, 0) != 0;
    if (option == '?') fail("the lab has only -b, -c, -d, -t N, -T N and -v threadtime");
    if (option == 'v' && strcmp(optarg, "threadtime")) fail("the lab has only the threadtime format");
    if (option == 'b') choose_buffers(optarg), chosen = true;
    if (option == 'd' || option == 't') follow = false;
    if (option == 't' || option == 'T') {
      last = strtol(optarg, &end, 10);
      if (*end || last < 1) fail("-t and -T take a number of entries");
    }
  }
  if (optind < argc) fail("the lab has no filters");
  if (!chosen) want_main = want_crash = true;

  FILE *log = fopen(LOG_FILE, "re");
  int changes = follow ? inotify_init() : -1;
  if (!log || (follow && inotify_add_watch(changes, LOG_FILE, IN_MODIFY) < 0)) fail("cannot open the log");
  if (last > 0) keep_last(log, last);
  printf("--------- beginning of %s\n", want_main ? "main" : "crash");
  for (;;) {
    for (const char *entry; (entry = next_entry(log));) fputs(entry, stdout);
    if (fflush(stdout)) return 1;
    if (!follow) return 0;
    wait_for_more(log, changes);
  }
}
