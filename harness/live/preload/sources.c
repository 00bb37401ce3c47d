// Gives Node a copy of a script in which a tool's function is watched, whichever runner reads it.
// `src/observers/sources.rs` is the other end.

#include "preload.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// Node has no other way to wait for an answer: see `watchers/watcher.cjs`.
static const char LINE[] = "/dev/failshut-line";
// With anything after it, this is a trial.
static const char FORK[] = "/dev/failshut-fork";
static const char *const ENDINGS[] = {".js", ".mjs", ".cjs", ".jsx", ".ts",
                                      ".mts", ".cts", ".tsx", NULL};

static bool is_script(const char *path) {
  const char *ending = strrchr(path, '.');
  for (const char *const *known = ENDINGS; ending && path[0] == '/' && *known; known++) {
    if (strcmp(ending, *known) == 0) {
      return true;
    }
  }
  return false;
}

// The variable lists the files, or is `*` while failshut looks for a function.
static bool may_be_watched(const char *path) {
  const char *wanted = is_script(path) ? getenv("FAILSHUT_SCRIPTS") : NULL;
  return wanted && (wanted[0] == '*' || strstr(wanted, path));
}

static int connect_to_world(void) {
  const char *address = getenv("FAILSHUT_URL");
  const char *port = address ? strrchr(address, ':') : NULL;
  return port ? new_line(atoi(port + 1)) : -1;
}

// The answer is the path of the copy, or nothing.
static int open_copy(const char *path, int flags) {
  char text[PATH_MAX + 80];
  int bytes = snprintf(text, sizeof text, "POST /source HTTP/1.1\r\ncontent-length: %zu\r\n\r\n%s",
                       strlen(path), path);
  int line = (size_t)bytes < sizeof text ? connect_to_world() : -1;
  ssize_t length = 0;
  if (send(line, text, bytes, MSG_NOSIGNAL) == bytes) {
    while ((length = REAL(recv)(line, text, PATH_MAX, MSG_WAITALL)) < 0 && errno == EINTR) {
    }
  }
  close(line);
  text[length < 0 ? 0 : length] = '\0';
  return REAL(open)(text, flags);
}

int open_for_watcher(const char *path, int flags) {
  int kept_errno = errno;
  int file = -1;
  if (path && strcmp(path, LINE) == 0) {
    file = connect_to_world();
  } else if (path && strncmp(path, FORK, strlen(FORK)) == 0) {
    file = open_fork(strcmp(path, FORK) != 0);
  } else if (path && may_be_watched(path)) {
    file = open_copy(path, flags);
  }
  errno = kept_errno;
  return file;
}
