// Forks Node, which has no way to do so itself. `zygote/node/server.mjs` is the other end.

#include "preload.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char TERMINALS[] = "/dev/pts/";

// It leads a group of its own, as a cold start does, with the case's standard input.
static bool take_console(void) {
  const char *path = getenv("FAILSHUT_CONSOLE");
  bool is_terminal = path && strncmp(path, TERMINALS, strlen(TERMINALS)) == 0;
  if ((is_terminal ? setsid() : setpgid(0, 0)) < 0) {
    return false;
  }
  if (!path || !*path) {
    return true;
  }
  int console = REAL(open)(path, is_terminal ? O_RDWR : O_RDONLY);
  bool is_taken = dup2(console, STDIN_FILENO) >= 0;
  is_taken &= !is_terminal || dup2(console, STDOUT_FILENO) >= 0;
  close(console);
  return is_taken;
}

// V8 keeps its heap out of forks. The system stops at its own pages, which are beside the vDSO.
static void include_all_memory(void) {
  madvise(NULL, getauxval(AT_SYSINFO_EHDR), MADV_DOFORK);
}

// Unlike `fork`, this leaves the other threads' stacks and locks as they are. From glibc 2.34 on.
typedef pid_t (*bare_fork)(void);

static const char *prepare(bare_fork fork_now) {
  if (!fork_now) {
    return "forks of Node need glibc 2.34 or later";
  }
  if (waitpid(-1, NULL, WNOHANG) >= 0) {
    return "its imports start a process";
  }
  const char *refusal = list_files();
  return refusal ? refusal : hold_threads();
}

static void become_fork(void) {
  if (!take_console() || !renew_files()) {
    abort();
  }
  join_after_fork();
  if (!restart_threads()) {
    abort();
  }
}

static int exit_code_of(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static int file_with(const char *text) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return -1;
  }
  dprintf(ends[1], "%s", text);
  close(ends[1]);
  return ends[0];
}

int open_fork(bool is_trial) {
  bare_fork fork_now = (bare_fork)find_real("_Fork", NULL);
  const char *refusal = prepare(fork_now);
  if (refusal) {
    return file_with(refusal);
  }
  include_all_memory();
  pid_t child = is_trial ? -1 : fork_now();
  if (child == 0) {
    become_fork();
    return file_with("");
  }
  char code[16] = "";
  if (child > 0) {
    snprintf(code, sizeof code, "%d", exit_code_of(child));
  }
  release_threads();
  return child > 0 || is_trial ? file_with(code) : -1;
}
