// Carries a process's threads over a fork, which by itself keeps only one. Node cannot run without its
// helpers. Each is held in a signal handler, and goes on from there in both processes.

#include "preload.h"

#include <dirent.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define HOLD (SIGRTMAX - 1)
#define LIKE_A_THREAD                                                                              \
  (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |              \
   CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

enum { THREADS_MAX = 256, PAUSES_MAX = 10000 };

// It is on the stack of the thread that is held.
struct held {
  ucontext_t context;
  void *local_storage;
  // Where the C library keeps the thread's id.
  pid_t *id;
  _Alignas(16) char first_stack[8192];
};

static struct held *held[THREADS_MAX];
static atomic_int places_taken, held_count, is_holding;
static volatile sig_atomic_t is_fork;
static struct sigaction own_action;

static void await_change(atomic_int *value, int from) {
  REAL(syscall)(SYS_futex, value, FUTEX_WAIT_PRIVATE, from, NULL);
}

static void tell_change(atomic_int *value) {
  REAL(syscall)(SYS_futex, value, FUTEX_WAKE_PRIVATE, THREADS_MAX);
}

static void await_held(int count) {
  for (int now; (now = held_count) != count;) {
    await_change(&held_count, now);
  }
}

static void stay(struct held *self) {
  held[places_taken++] = self;
  held_count++;
  tell_change(&held_count);
  while (is_holding) {
    await_change(&is_holding, true);
  }
  held_count--;
  tell_change(&held_count);
}

static void on_hold(int number) {
  (void)number;
  volatile int kept_errno = errno;
  struct held self;
  self.local_storage = __builtin_thread_pointer();
  prctl(PR_GET_TID_ADDRESS, &self.id);
  // In the fork this returns a second time.
  getcontext(&self.context);
  if (!is_fork) {
    stay(&self);
  }
  errno = kept_errno;
}

struct survey {
  pid_t ids[THREADS_MAX];
  int count;
  // Those that take no signal. Node has one, which waits for a debugger and is not missed.
  int deaf;
  bool is_busy;
};

static void look_at(pid_t id, struct survey *survey) {
  char path[64], status[4096];
  snprintf(path, sizeof path, "/proc/self/task/%d/status", id);
  read_text(path, status, sizeof status);
  const char *blocked = strstr(status, "SigBlk:");
  survey->is_busy |= !blocked || !strstr(status, "State:\tS");
  bool is_deaf = blocked && strtoull(blocked + strlen("SigBlk:"), NULL, 16) >> (HOLD - 1) & 1;
  if (is_deaf || survey->count == THREADS_MAX) {
    survey->deaf++;
  } else {
    survey->ids[survey->count++] = id;
  }
}

static void look_at_others(struct survey *survey) {
  *survey = (struct survey){0};
  DIR *threads = opendir("/proc/self/task");
  survey->is_busy = !threads;
  for (struct dirent *entry; threads && (entry = readdir(threads));) {
    pid_t id = atoi(entry->d_name);
    if (id && id != getpid()) {
      look_at(id, survey);
    }
  }
  if (threads) {
    closedir(threads);
  }
}

// One that is at work may own a lock under its id, which the fork's thread will not have.
static void await_rest(struct survey *survey) {
  look_at_others(survey);
  for (int pauses = 0; survey->is_busy && pauses < PAUSES_MAX; pauses++) {
    REAL(clock_nanosleep)(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    look_at_others(survey);
  }
}

const char *hold_threads(void) {
  pid_t *own_id;
  if (prctl(PR_GET_TID_ADDRESS, &own_id) != 0) {
    return "this system's kernel cannot copy threads";
  }
  struct survey others;
  await_rest(&others);
  if (others.is_busy || others.deaf > 1) {
    return "its imports start a thread that cannot be copied";
  }
  sigaction(HOLD, &(struct sigaction){.sa_handler = on_hold, .sa_flags = SA_RESTART}, &own_action);
  places_taken = 0;
  is_holding = true;
  int signalled = 0;
  for (int index = 0; index < others.count; index++) {
    signalled += REAL(syscall)(SYS_tgkill, getpid(), others.ids[index], HOLD) == 0;
  }
  await_held(signalled);
  sigaction(HOLD, &own_action, NULL);
  return NULL;
}

void release_threads(void) {
  is_holding = false;
  tell_change(&is_holding);
  await_held(0);
}

static int go_on(void *thread) { return setcontext(&((struct held *)thread)->context); }

bool restart_threads(void) {
  is_fork = true;
  bool has_all = true;
  for (int index = 0; index < places_taken; index++) {
    struct held *thread = held[index];
    char *stack = thread->first_stack + sizeof thread->first_stack;
    has_all &=
        clone(go_on, stack, LIKE_A_THREAD, thread, thread->id, thread->local_storage, thread->id) > 0;
  }
  return has_all;
}
