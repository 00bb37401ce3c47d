// Asks the world before each change to a file in the sandbox or the state folder, so that the process
// can be killed there, or find the disk full. `src/observers/files.rs` is the other end.

#include "preload.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

// The world's answer, which is one byte.
enum order {
  GO = 'g',
  GO_AND_ASK_NO_MORE = 'q',
  GO_AND_TELL = 'a',
  HALVE = 'h',
  HALVE_AND_TELL = 't',
  FAIL = 'f',
};

struct leave {
  enum order order;
  // The connection on which the world waits to be told, or -1.
  int line;
};

static const struct leave UNASKED = {GO, -1};

static char folder[PATH_MAX];
static size_t folder_bytes;
// With a colon between each two. No fault may hit a file in one.
static char real_folders[PATH_MAX] = "/";
// No file with one of these in its path is the subject's state.
static const char *const INCIDENTAL[] = {"/__pycache__", "-packages/", "/node_modules/", "/tsx-",
                                         NULL};
// 0 if no fault of this case can hit a file.
static _Atomic int port;

void learn_state_folder(void) {
  const char *path = getenv("FAILSHUT_STATE_DIR");
  const char *port_text = getenv("FAILSHUT_FILES_PORT");
  if (path && port_text && strlen(path) < sizeof folder) {
    folder_bytes = strlen(strcpy(folder, path));
    port = atoi(port_text);
  }
  const char *real = getenv("FAILSHUT_REAL_FOLDERS");
  strcpy(real_folders, real && strlen(real) < sizeof real_folders ? real : "/");
}

static bool is_in_any(const char *path, const char *folders) {
  for (size_t bytes; *folders; folders += bytes + (folders[bytes] == ':')) {
    bytes = strcspn(folders, ":");
    if (strncmp(path, folders, bytes) == 0 && (bytes == 1 || path[bytes] == '/' || !path[bytes])) {
      return true;
    }
  }
  return false;
}

static bool is_thrown_away(const char *path) {
  for (const char *const *part = INCIDENTAL; *part; part++) {
    if (strstr(path, *part)) {
      return false;
    }
  }
  return path[0] == '/' && !is_in_any(path, "/dev:/proc:/sys") && !is_in_any(path, real_folders) &&
         strncmp(path, "/memfd:", strlen("/memfd:")) != 0;
}

// The file's name for the world: from the state folder if it is in that. NULL if no fault may hit it.
static const char *within(const char *path) {
  if (strncmp(path, folder, folder_bytes) == 0 && path[folder_bytes] == '/') {
    return path + folder_bytes + 1;
  }
  return is_thrown_away(path) ? path : NULL;
}

static bool path_of(int file, char path[PATH_MAX]) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  ssize_t bytes = readlink(link, path, PATH_MAX - 1);
  path[bytes < 0 ? 0 : bytes] = '\0';
  return bytes > 0;
}

// The folder itself counts, as a careful writer syncs that too.
bool is_state_file(int file) {
  char path[PATH_MAX];
  return folder_bytes && path_of(file, path) && (within(path) || strcmp(path, folder) == 0);
}

// The file need not exist, so it is its folder that the system is asked about.
static bool resolve(int base, const char *given, char path[PATH_MAX]) {
  const char *slash = strrchr(given, '/');
  const char *name = slash ? slash + 1 : given;
  snprintf(path, PATH_MAX, "%.*s.", (int)(name - given), given);
  int parent = REAL(openat)(base, path, O_PATH | O_CLOEXEC);
  bool is_known = parent >= 0 && path_of(parent, path);
  close(parent);
  size_t used = strlen(path);
  snprintf(path + used, PATH_MAX - used, "/%s", name);
  return is_known;
}

static char await_byte(int line) {
  char byte = GO;
  while (REAL(read)(line, &byte, 1) < 0 && errno == EINTR) {
  }
  return byte;
}

// If the world cannot be reached, the change is made.
static struct leave ask(const char *verb, const char *name) {
  char request[PATH_MAX + 80];
  int bytes = snprintf(request, sizeof request,
                       "POST /file HTTP/1.1\r\ncontent-length: %zu\r\n\r\n%s %s",
                       strlen(verb) + 1 + strlen(name), verb, name);
  int line = take_line(port);
  if (send(line, request, bytes, MSG_NOSIGNAL) != bytes) {
    close(line);
    return UNASKED;
  }
  enum order order = await_byte(line);
  if (order == GO_AND_TELL || order == HALVE_AND_TELL) {
    return (struct leave){order, line};
  }
  if (order == GO_AND_ASK_NO_MORE) {
    port = 0;
  }
  keep_line(line);
  return (struct leave){order, -1};
}

static struct leave ask_about_file(const char *verb, int file) {
  char path[PATH_MAX];
  return port && path_of(file, path) && within(path) ? ask(verb, within(path)) : UNASKED;
}

static struct leave ask_about_path(const char *verb, int base, const char *given) {
  char path[PATH_MAX];
  return port && resolve(base, given, path) && within(path) ? ask(verb, within(path)) : UNASKED;
}

// The world then kills this process.
static void tell(struct leave leave) {
  if (leave.line >= 0) {
    send(leave.line, ".", 1, MSG_NOSIGNAL);
    await_byte(leave.line);
    close(leave.line);
  }
}

// Makes `call` as the world's `leave` has it.
#define CHANGE(asking, call)                                                                       \
  ({                                                                                               \
    int kept_errno = errno;                                                                        \
    struct leave leave = (asking);                                                                 \
    errno = leave.order == FAIL ? ENOSPC : kept_errno;                                             \
    __typeof__(call) outcome = leave.order == FAIL ? -1 : (call);                                  \
    tell(leave);                                                                                   \
    outcome;                                                                                       \
  })

static bool is_halved(struct leave leave) {
  return leave.order == HALVE || leave.order == HALVE_AND_TELL;
}

// It rounds up, since a write of nothing is no short write.
static size_t share(struct leave leave, size_t bytes) {
  return is_halved(leave) ? (bytes + 1) / 2 : bytes;
}

// On a 64-bit system each `64` is the same call.
#define ALSO_AS(other, name) EXPORTED __typeof__(other) other __attribute__((alias(#name)))

EXPORTED ssize_t write(int file, const void *bytes, size_t count) {
  return CHANGE(ask_about_file("write", file), REAL(write)(file, bytes, share(leave, count)));
}

EXPORTED ssize_t pwrite(int file, const void *bytes, size_t count, off_t at) {
  return CHANGE(ask_about_file("write", file), REAL(pwrite)(file, bytes, share(leave, count), at));
}
ALSO_AS(pwrite64, pwrite);

EXPORTED ssize_t writev(int file, const struct iovec *parts, int count) {
  return CHANGE(ask_about_file("write", file),
                is_halved(leave) && count > 0
                    ? REAL(write)(file, parts->iov_base, share(leave, parts->iov_len))
                    : REAL(writev)(file, parts, count));
}

EXPORTED ssize_t pwritev(int file, const struct iovec *parts, int count, off_t at) {
  return CHANGE(ask_about_file("write", file),
                is_halved(leave) && count > 0
                    ? REAL(pwrite)(file, parts->iov_base, share(leave, parts->iov_len), at)
                    : REAL(pwritev)(file, parts, count, at));
}
ALSO_AS(pwritev64, pwritev);

EXPORTED int ftruncate(int file, off_t bytes) {
  return CHANGE(ask_about_file("truncate", file), REAL(ftruncate)(file, bytes));
}
ALSO_AS(ftruncate64, ftruncate);

EXPORTED int truncate(const char *path, off_t bytes) {
  return CHANGE(ask_about_path("truncate", AT_FDCWD, path), REAL(truncate)(path, bytes));
}
ALSO_AS(truncate64, truncate);

// Most opens change nothing.
static struct leave ask_about_open(int base, const char *path, int flags) {
  if (!port || !(flags & (O_CREAT | O_TRUNC))) {
    return UNASKED;
  }
  if (faccessat(base, path, F_OK, 0) != 0) {
    return flags & O_CREAT ? ask_about_path("create", base, path) : UNASKED;
  }
  return flags & O_TRUNC && !(flags & O_EXCL) ? ask_about_path("truncate", base, path) : UNASKED;
}

// The argument after `flags`, which only an open that may create a file has.
#define MODE_AFTER(flags)                                                                          \
  ({                                                                                               \
    va_list more;                                                                                  \
    va_start(more, flags);                                                                         \
    mode_t given = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, mode_t) : 0; \
    va_end(more);                                                                                  \
    given;                                                                                         \
  })

EXPORTED int openat(int base, const char *path, int flags, ...) {
  mode_t mode = MODE_AFTER(flags);
  return CHANGE(ask_about_open(base, path, flags), REAL(openat)(base, path, flags, mode));
}
ALSO_AS(openat64, openat);

EXPORTED int open(const char *path, int flags, ...) {
  mode_t mode = MODE_AFTER(flags);
  if ((flags & O_ACCMODE) == O_RDONLY) {
    int file = open_for_watcher(path, flags);
    if (file >= 0) {
      return file;
    }
    path = path_to_read(path);
  }
  return CHANGE(ask_about_open(AT_FDCWD, path, flags), REAL(open)(path, flags, mode));
}
ALSO_AS(open64, open);

EXPORTED int rename(const char *from, const char *to) {
  return CHANGE(ask_about_path("rename", AT_FDCWD, to), REAL(rename)(from, to));
}

EXPORTED int renameat(int from_base, const char *from, int base, const char *to) {
  return CHANGE(ask_about_path("rename", base, to), REAL(renameat)(from_base, from, base, to));
}

EXPORTED int link(const char *from, const char *to) {
  return CHANGE(ask_about_path("create", AT_FDCWD, to), REAL(link)(from, to));
}

EXPORTED int linkat(int from_base, const char *from, int base, const char *to, int flags) {
  return CHANGE(ask_about_path("create", base, to), REAL(linkat)(from_base, from, base, to, flags));
}

EXPORTED int symlink(const char *target, const char *path) {
  return CHANGE(ask_about_path("create", AT_FDCWD, path), REAL(symlink)(target, path));
}

EXPORTED int mkdir(const char *path, mode_t mode) {
  return CHANGE(ask_about_open(AT_FDCWD, path, O_CREAT), REAL(mkdir)(path, mode));
}

EXPORTED int unlink(const char *path) {
  return CHANGE(ask_about_path("remove", AT_FDCWD, path), REAL(unlink)(path));
}

EXPORTED int unlinkat(int base, const char *path, int flags) {
  return CHANGE(ask_about_path("remove", base, path), REAL(unlinkat)(base, path, flags));
}

EXPORTED int rmdir(const char *path) {
  return CHANGE(ask_about_path("remove", AT_FDCWD, path), REAL(rmdir)(path));
}

// A kill leaves the page cache whole, so a sync would cost time and change no case.

EXPORTED int fsync(int file) { return is_state_file(file) ? 0 : REAL(fsync)(file); }

EXPORTED int fdatasync(int file) { return is_state_file(file) ? 0 : REAL(fdatasync)(file); }
