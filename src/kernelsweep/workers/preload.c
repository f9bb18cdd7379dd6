// Preloaded into workers and all that they start. It logs the files and variables that they ask libc for.
// core/read_log.py has the format. Nothing here allocates, since an allocator may be the caller.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OPENED = 'r', WRITTEN = 'w', LOOKED_AT = 's', MISSING = 'm', LISTED = 'd' };
enum { EXECUTED = 'x', LOADED = 'l', VARIABLE = 'v' };

#define LOG_VARIABLE "KERNELSWEEP_READS"
#define PRELOAD_VARIABLE "LD_PRELOAD"
#define LOG_NAME "memfd:kernelsweep-reads-"
#define REMEMBERED 4096

// The label gives the function libc's name without clashing with libc's headers.
#define HOOK(type, name, ...) \
  type hook_##name(__VA_ARGS__) __asm__(#name); \
  type hook_##name(__VA_ARGS__)
#define FIND_REAL(type, name, ...) \
  static type (*real)(__VA_ARGS__); \
  if (!real) real = dlsym(RTLD_NEXT, #name)

static char log_path[64];  // empty while nothing is logged
static int has_started;
static uint64_t logged[REMEMBERED];
static const char *own_path;
static int (*real_execve)(const char *, char *const *, char *const *);

static char *value_in(char *const *variables, const char *name) {
  size_t length = strlen(name);
  for (; variables && *variables; variables++)
    if (!strncmp(*variables, name, length) && (*variables)[length] == '=') return *variables + length + 1;
  return NULL;
}

void kernelsweep_log_to(const char *path) {
  strncpy(log_path, path ? path : "", sizeof log_path - 1);
  has_started = 1;
}

void kernelsweep_forget_repeats(void) { memset(logged, 0, sizeof logged); }

static int is_logging(void) {
  if (!has_started && environ) kernelsweep_log_to(value_in(environ, LOG_VARIABLE));
  return log_path[0];
}

static int is_repeat(const char *entry) {
  uint64_t hash = 14695981039346656037u;  // FNV-1a
  for (; *entry; entry++) hash = (hash ^ (unsigned char)*entry) * 1099511628211u;
  if (logged[hash % REMEMBERED] == hash) return 1;
  logged[hash % REMEMBERED] = hash;
  return 0;
}

// Not through libc's `readlink`, which is hooked.
static long read_link(int folder, const char *path, char *target, size_t size) {
  return syscall(SYS_readlinkat, folder, path, target, size);
}

// The length of the folder's path with a slash after it, or -1.
static long write_folder(int folder, char *target) {
  long length;
  if (folder == AT_FDCWD) {
    length = syscall(SYS_getcwd, target, PATH_MAX) - 1;
  } else {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
    length = read_link(AT_FDCWD, link, target, PATH_MAX - 1);
  }
  if (length <= 0) return -1;
  target[length] = '/';
  return length + 1;
}

// The path is a worker's descriptor. Once that worker has ended, its process ID may be a stranger's.
static int open_log(void) {
  char name[64] = "";
  if (read_link(AT_FDCWD, log_path, name, sizeof name - 1) < 0 || !strstr(name, LOG_NAME)) return -1;
  return syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

static void note(char kind, int folder, const char *name) {
  if (!is_logging() || !name || !name[0] || !strncmp(name, "/proc/", 6) || !strncmp(name, "/sys/", 5)) return;
  int error = errno;
  char entry[PATH_MAX + 2];
  entry[0] = kind;
  long start = kind == VARIABLE || name[0] == '/' ? 0 : write_folder(folder, entry + 1);
  if (start >= 0 && start + strlen(name) < PATH_MAX) {
    strcpy(entry + 1 + start, name);
    // A descriptor that stayed open could be closed by the program, and its number used again.
    int log = is_repeat(entry) ? -1 : open_log();
    if (log >= 0) {
      syscall(SYS_write, log, entry, strlen(entry) + 1);
      syscall(SYS_close, log);
    }
  }
  errno = error;
}

static void note_attempt(char kind, int folder, const char *name, int has_worked) {
  if (has_worked) note(kind, folder, name);
  else if (errno == ENOENT || errno == ENOTDIR) note(MISSING, folder, name);
}

static void note_open(int folder, const char *name, int flags, int has_worked) {
  int access = flags & O_ACCMODE;
  if (access != O_RDONLY && has_worked) note(WRITTEN, folder, name);
  if (access != O_WRONLY && !(flags & O_TRUNC)) note_attempt(OPENED, folder, name, has_worked);
}

static int flags_of(const char *mode) {
  if (mode[0] == 'w') return O_WRONLY;
  if (strchr(mode, '+')) return O_RDWR;
  return mode[0] == 'a' ? O_WRONLY : O_RDONLY;
}

// Files.

#define HOOK_OPEN(name) \
  HOOK(int, name, const char *path, int flags, int mode) { \
    FIND_REAL(int, name, const char *, int, ...); \
    int file = real(path, flags, mode); \
    note_open(AT_FDCWD, path, flags, file >= 0); \
    return file; \
  }
HOOK_OPEN(open) HOOK_OPEN(open64) HOOK_OPEN(__open_2) HOOK_OPEN(__open64_2)

#define HOOK_OPENAT(name) \
  HOOK(int, name, int folder, const char *path, int flags, int mode) { \
    FIND_REAL(int, name, int, const char *, int, ...); \
    int file = real(folder, path, flags, mode); \
    note_open(folder, path, flags, file >= 0); \
    return file; \
  }
HOOK_OPENAT(openat) HOOK_OPENAT(openat64) HOOK_OPENAT(__openat_2) HOOK_OPENAT(__openat64_2)

#define HOOK_FOPEN(name) \
  HOOK(FILE *, name, const char *path, const char *mode) { \
    FIND_REAL(FILE *, name, const char *, const char *); \
    FILE *file = real(path, mode); \
    note_open(AT_FDCWD, path, flags_of(mode), file != NULL); \
    return file; \
  }
HOOK_FOPEN(fopen) HOOK_FOPEN(fopen64)

#define HOOK_FREOPEN(name) \
  HOOK(FILE *, name, const char *path, const char *mode, FILE *stream) { \
    FIND_REAL(FILE *, name, const char *, const char *, FILE *); \
    FILE *file = real(path, mode, stream); \
    note_open(AT_FDCWD, path, flags_of(mode), file != NULL); \
    return file; \
  }
HOOK_FREOPEN(freopen) HOOK_FREOPEN(freopen64)

#define HOOK_LOOK(name, Second) \
  HOOK(int, name, const char *path, Second second) { \
    FIND_REAL(int, name, const char *, Second); \
    int status = real(path, second); \
    note_attempt(LOOKED_AT, AT_FDCWD, path, status == 0); \
    return status; \
  }
HOOK_LOOK(access, int)

#if defined(__GLIBC__) && __GLIBC_MINOR__ < 33
#define HOOK_STAT(name) \
  HOOK(int, name, int version, const char *path, void *facts) { \
    FIND_REAL(int, name, int, const char *, void *); \
    int status = real(version, path, facts); \
    note_attempt(LOOKED_AT, AT_FDCWD, path, status == 0); \
    return status; \
  }
HOOK_STAT(__xstat) HOOK_STAT(__xstat64) HOOK_STAT(__lxstat) HOOK_STAT(__lxstat64)
#else
HOOK_LOOK(stat, void *) HOOK_LOOK(stat64, void *) HOOK_LOOK(lstat, void *) HOOK_LOOK(lstat64, void *)

#define HOOK_STATAT(name) \
  HOOK(int, name, int folder, const char *path, void *facts, int flags) { \
    FIND_REAL(int, name, int, const char *, void *, int); \
    int status = real(folder, path, facts, flags); \
    note_attempt(LOOKED_AT, folder, path, status == 0); \
    return status; \
  }
HOOK_STATAT(fstatat) HOOK_STATAT(fstatat64)
#endif

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 28
HOOK(int, statx, int folder, const char *path, int flags, unsigned wanted, void *facts) {
  FIND_REAL(int, statx, int, const char *, int, unsigned, void *);
  int status = real(folder, path, flags, wanted, facts);
  note_attempt(LOOKED_AT, folder, path, status == 0);
  return status;
}
#endif

// jemalloc reads a link while it starts, when `dlsym` could not allocate.
HOOK(ssize_t, readlinkat, int folder, const char *path, char *target, size_t size) {
  ssize_t length = read_link(folder, path, target, size);
  note_attempt(LOOKED_AT, folder, path, length >= 0);
  return length;
}

HOOK(ssize_t, readlink, const char *path, char *target, size_t size) {
  return hook_readlinkat(AT_FDCWD, path, target, size);
}

HOOK(void *, opendir, const char *path) {
  FIND_REAL(void *, opendir, const char *);
  void *folder = real(path);
  note_attempt(LISTED, AT_FDCWD, path, folder != NULL);
  return folder;
}

HOOK(int, rename, const char *from, const char *to) {
  FIND_REAL(int, rename, const char *, const char *);
  note(WRITTEN, AT_FDCWD, to);
  return real(from, to);
}

// Variables.

HOOK(char *, getenv, const char *name) {
  note(VARIABLE, 0, name);
  return value_in(environ, name);
}

HOOK(char *, secure_getenv, const char *name) { return getauxval(AT_SECURE) ? NULL : hook_getenv(name); }

// Programs and their libraries. The loader opens files without libc, so it is asked what it holds.

static int note_library(struct dl_phdr_info *library, size_t size, void *unused) {
  if (library->dlpi_name && strchr(library->dlpi_name, '/')) note(LOADED, AT_FDCWD, library->dlpi_name);
  return 0;
}

__attribute__((destructor)) static void note_libraries(void) {
  if (is_logging()) dl_iterate_phdr(note_library, NULL);
}

__attribute__((constructor)) static void start(void) {
  Dl_info self;
  if (dladdr(log_path, &self)) own_path = self.dli_fname;
  real_execve = dlsym(RTLD_NEXT, "execve");  // which is not safe after a vfork
  note(EXECUTED, AT_FDCWD, (const char *)getauxval(AT_EXECFN));
  char program[PATH_MAX] = "";  // for a script, its interpreter
  if (is_logging() && read_link(AT_FDCWD, "/proc/self/exe", program, sizeof program - 1) > 0)
    note(LOADED, 0, program);
  note_libraries();
}

HOOK(int, dlclose, void *library) {
  FIND_REAL(int, dlclose, void *);
  note_libraries();
  return real(library);
}

// A child logs exactly while its parent does, also if it is given an environment of its own.

static size_t count_of(char *const *variables) {
  size_t count = 0;
  while (variables && variables[count]) count++;
  return count;
}

struct Added {
  char log[sizeof LOG_VARIABLE + sizeof log_path], preload[256];
};

static char **for_child(char *const *given, char **variables, struct Added *added) {
  char **next = variables;
  snprintf(added->log, sizeof added->log, LOG_VARIABLE "=%s", is_logging() ? log_path : "");
  *next++ = added->log;
  if (is_logging() && own_path && !value_in(given, PRELOAD_VARIABLE)) {
    snprintf(added->preload, sizeof added->preload, PRELOAD_VARIABLE "=%s", own_path);
    *next++ = added->preload;
  }
  for (; given && *given; given++)
    if (strncmp(*given, LOG_VARIABLE "=", sizeof LOG_VARIABLE)) *next++ = *given;
  *next = NULL;
  return variables;
}

// A static program logs nothing, so its parent names it.
static int note_program(const char *path) {
  int is_program = is_logging() && syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
  if (is_program) note(EXECUTED, AT_FDCWD, path);
  return is_program;
}

static void note_program_on_path(const char *name) {
  if (strchr(name, '/')) {
    note_program(name);
    return;
  }
  for (const char *folder = value_in(environ, "PATH"); folder && is_logging();) {
    int length = strcspn(folder, ":");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", name);
    if (note_program(path)) return;
    folder = folder[length] ? folder + length + 1 : NULL;
  }
}

HOOK(int, execve, const char *path, char *const *arguments, char *const *given) {
  char *variables[count_of(given) + 3];
  struct Added added;
  if (!real_execve) real_execve = dlsym(RTLD_NEXT, "execve");
  note_program(path);
  return real_execve(path, arguments, for_child(given, variables, &added));
}

HOOK(int, execv, const char *path, char *const *arguments) { return hook_execve(path, arguments, environ); }

HOOK(int, execvp, const char *name, char *const *arguments) {
  char *variables[count_of(environ) + 3];
  struct Added added;
  note_program_on_path(name);
  return execvpe(name, arguments, for_child(environ, variables, &added));
}

#define HOOK_EXECL(name, with_array) \
  HOOK(int, name, const char *path, char *first, ...) { \
    va_list rest; \
    size_t count = 0; \
    va_start(rest, first); \
    for (char *argument = first; argument; argument = va_arg(rest, char *)) count++; \
    va_end(rest); \
    char *arguments[count + 1]; \
    arguments[0] = first; \
    va_start(rest, first); \
    for (size_t place = 1; place <= count; place++) arguments[place] = va_arg(rest, char *); \
    va_end(rest); \
    return with_array(path, arguments); \
  }
HOOK_EXECL(execl, hook_execv) HOOK_EXECL(execlp, hook_execvp)

#define HOOK_SPAWN(name, note_child) \
  HOOK(int, name, int *child, const char *path, void *actions, void *settings, char *const *arguments, \
       char *const *given) { \
    FIND_REAL(int, name, int *, const char *, void *, void *, char *const *, char *const *); \
    char *variables[count_of(given) + 3]; \
    struct Added added; \
    note_child(path); \
    return real(child, path, actions, settings, arguments, for_child(given, variables, &added)); \
  }
HOOK_SPAWN(posix_spawn, note_program) HOOK_SPAWN(posix_spawnp, note_program_on_path)
