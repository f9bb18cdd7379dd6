// Replays kernel launches, with no Python in the process. It takes one command a line: from plan.txt
// beside the program or, with --serve, from its standard input, and then it answers each line.
#include "host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FILL_BYTES = 64 << 10 };

static FILE *answers;
static char *unread;
static uintptr_t *buffers;
static size_t buffer_count;

void fail(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fflush(stdout);
  fputs("error: ", stderr);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  _exit(1);
}

void answer(const char *format, ...) {
  va_list values;
  va_start(values, format);
  if (answers) vfprintf(answers, format, values);
  va_end(values);
}

void *zeroed(size_t length) {
  void *memory = calloc(length ? length : 1, 1);
  if (!memory) fail("out of memory");
  return memory;
}

double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

const char *word(void) {
  const char *found = strsep(&unread, " ");
  if (!found) fail("a command lacks a word");
  return found;
}

int64_t number(void) {
  char *end;
  const char *text = word();
  int64_t value = strtoll(text, &end, 10);
  if (end == text || *end) fail("'%s' is no number", text);
  return value;
}

unsigned char *hex_bytes(size_t *length) {
  const char *text = word();
  *length = strlen(text) / 2;
  unsigned char *bytes = zeroed(*length + sizeof(int64_t));  // so that any value can be read as 64 bits
  for (size_t at = 0; at < *length; at++) sscanf(text + 2 * at, "%2hhx", bytes + at);
  return bytes;
}

Place place(void) {
  size_t buffer = number();
  if (buffer >= buffer_count) fail("there is no buffer %zu", buffer);
  return (Place){buffers[buffer], number()};
}

// A `length` of zero maps the whole file, and becomes its size.
void *map_file(const char *path, size_t *length, bool for_writing) {
  struct stat status;
  int file = open(path, for_writing ? O_RDWR : O_RDONLY);
  if (file < 0 || fstat(file, &status)) fail("%s: %s", path, strerror(errno));
  if (!*length) *length = status.st_size;
  if (!*length || (size_t)status.st_size < *length) fail("%s is too short", path);
  void *mapped =
      mmap(NULL, *length, PROT_READ | (for_writing ? PROT_WRITE : 0), MAP_SHARED | MAP_POPULATE, file, 0);
  if (mapped == MAP_FAILED) fail("%s: %s", path, strerror(errno));
  close(file);
  return mapped;
}

// start DEVICE_INDEX
static void command_start(void) {
  launcher_start(number());
  device_start();
}

// bind. Deals out the program's CPUs to the threads of a runtime that computes on them, since Linux
// often wakes two on the same one.
static void command_bind(void) {
  cpu_set_t allowed, own;
  DIR *threads = opendir("/proc/self/task");
  if (!threads || sched_getaffinity(0, sizeof allowed, &allowed)) fail("cannot bind: %s", strerror(errno));
  int cpu = -1;
  for (struct dirent *entry; (entry = readdir(threads));) {
    pid_t thread = atoi(entry->d_name);
    if (!thread || thread == getpid()) continue;
    do cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &allowed));
    CPU_ZERO(&own);
    CPU_SET(cpu, &own);
    sched_setaffinity(thread, sizeof own, &own);
  }
  closedir(threads);
}

// folder PATH, where the path may hold spaces
static void command_folder(void) {
  if (!unread || chdir(unread)) fail("cannot enter the folder %s", unread ? unread : "");
}

// buffer LENGTH. Buffers are numbered from 0.
static void command_buffer(void) {
  if (!(buffers = realloc(buffers, (buffer_count + 1) * sizeof *buffers))) fail("out of memory");
  buffers[buffer_count++] = device_allocate(number());
}

static void transfer(bool is_to_file) {
  Place at = place();
  size_t length = number();
  void *file = map_file(word(), &length, is_to_file);
  if (is_to_file) device_read(file, at, length);
  else device_write(at, file, length);
  munmap(file, length);
}

// write BUFFER OFFSET LENGTH FILE, and read likewise
static void command_write(void) { transfer(false); }
static void command_read(void) { transfer(true); }

// fill BUFFER OFFSET LENGTH ELEMENT
static void command_fill(void) {
  Place at = place();
  size_t length = number(), width;
  unsigned char *element = hex_bytes(&width);
  if (!width) fail("there is nothing to fill with");
  size_t most = length < FILL_BYTES ? length : FILL_BYTES / width * width;
  unsigned char *run = zeroed(most + width);
  for (size_t done = 0; done < most; done += width) memcpy(run + done, element, width);
  device_write(at, run, most);
  for (size_t done = most; done < length; done *= 2)
    device_copy((Place){at.memory, at.offset + done}, at, length - done < done ? length - done : done);
  free(run);
  free(element);
}

// copy BUFFER OFFSET LENGTH FROM_BUFFER FROM_OFFSET
static void command_copy(void) {
  Place to = place();
  size_t length = number();
  device_copy(to, place(), length);
}

// hasher PATH, where the path may hold spaces. On CUDA, `hash` and `evict` need this kernel.
static void command_hasher(void) { device_load_hasher(unread); }

// evict CACHE_BYTES
static void command_evict(void) { device_evict(number()); }

// tracer LIBRARY, where the path may hold spaces. `trace` needs this.
static void command_tracer(void) { device_load_tracer(unread); }

#define COMMAND(name) {#name, command_##name}
static const struct {
  const char *name;
  void (*run)(void);
} COMMANDS[] = {
    COMMAND(time),    COMMAND(trace), COMMAND(call),   COMMAND(evict),  COMMAND(tracer),
    COMMAND(glimpse), COMMAND(start), COMMAND(folder), COMMAND(buffer), COMMAND(write),
    COMMAND(read),    COMMAND(fill),  COMMAND(module), COMMAND(launch), COMMAND(clear),
    COMMAND(expect),  COMMAND(same),  COMMAND(sample), COMMAND(report), COMMAND(copy),
    COMMAND(hash),    COMMAND(hasher), COMMAND(keep), COMMAND(restore), COMMAND(bind),
};

static void obey(const char *name) {
  for (size_t at = 0; at < sizeof COMMANDS / sizeof *COMMANDS; at++) {
    if (!strcmp(name, COMMANDS[at].name)) {
      COMMANDS[at].run();
      launcher_check();
      return;
    }
  }
  fail("there is no command '%s'", name);
}

static FILE *open_plan(void) {
  char *program = realpath("/proc/self/exe", NULL);
  FILE *plan = program && !chdir(dirname(program)) ? fopen("plan.txt", "r") : NULL;
  if (!plan) fail("plan.txt, beside the program: %s", strerror(errno));
  return plan;
}

int main(int count, char **arguments) {
  if (count == 2 && !strcmp(arguments[1], "--serve")) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // What a library or a kernel prints must not pass for an answer.
    answers = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);
  } else if (count != 1) {
    fail("%s takes no arguments", arguments[0]);
  }
  FILE *commands = answers ? stdin : open_plan();
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, commands) > 0;) {
    line[strcspn(line, "\r\n")] = 0;
    unread = line;
    if (*line && *line != '#') obey(word());
    answer("\n");
    if (answers) fflush(answers);
  }
  fflush(stdout);
  _exit(0);  // unloading drivers is slow, and sometimes crashes
}
