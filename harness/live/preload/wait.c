// One thread's timed wait: entered in the page, and ended by the supervisor's knock.

#include "preload.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

// Far ahead on any clock, and still a time that the system accepts.
#define FAR_SECONDS (INT64_C(1) << 33)

// 0 outside a wait.
static THREAD_LOCAL volatile int64_t deadline;
// NULL if no knock can come. The wait then has a real limit, and the supervisor sees that.
static THREAD_LOCAL struct sleeper *entry;
static THREAD_LOCAL struct timespec limit;
static THREAD_LOCAL volatile sig_atomic_t was_knocked;

// Condition variables and locks go back to sleep after a signal. They read their limit again when
// they do, so it is put in the past here.
static void on_knock(int number) {
  (void)number;
  was_knocked = true;
  if (deadline && !left_until(deadline)) {
    limit = timespec_of(0);
  }
}

// Asked for each wait, as a program may reset its handlers, or have its own use for the signal.
static bool can_hear_knocks(void) {
  struct sigaction action;
  sigaction(KNOCK, NULL, &action);
  if (action.sa_handler == SIG_DFL) {
    action = (struct sigaction){.sa_handler = on_knock};
    sigaction(KNOCK, &action, NULL);
  }
  return action.sa_handler == on_knock;
}

// Knocks are blocked between waits, so that a late one interrupts no other call.
static void mask_knocks(int how) {
  sigset_t knocks;
  sigemptyset(&knocks);
  sigaddset(&knocks, KNOCK);
  pthread_sigmask(how, &knocks, NULL);
}

static struct sleeper *take_place(void) {
  pid_t tid = (pid_t)REAL(syscall)(SYS_gettid);
  struct sleeper *place = &running_page()->sleepers[tid % PLACES];
  int64_t holder = place->tid;
  bool is_free = !holder || holder == tid || (kill((pid_t)holder, 0) && errno == ESRCH);
  if (!is_free || !atomic_compare_exchange_strong(&place->tid, &holder, tid)) {
    return NULL;
  }
  place->due_ns = 0;
  place->missed_knocks = 0;
  return place;
}

static void enter(int64_t due) {
  deadline = due;
  limit = (struct timespec){.tv_sec = FAR_SECONDS};
  entry = left_until(due) && can_hear_knocks() ? take_place() : NULL;
  if (entry) {
    mask_knocks(SIG_UNBLOCK);
    was_knocked = false;
    entry->due_ns = due;
  }
}

static void leave(void) {
  if (entry) {
    entry->due_ns = 0;
    entry->tid = 0;
    mask_knocks(SIG_BLOCK);
  }
  forget_wait();
}

void forget_wait(void) {
  deadline = 0;
  entry = NULL;
}

// A signal handler may wait inside another wait. This gives that one's deadline, to be restored.
int64_t begin_wait(int64_t due) {
  int kept_errno = errno;
  int64_t outer = deadline;
  leave();
  enter(due);
  errno = kept_errno;
  return outer;
}

void end_wait(int64_t outer) {
  int kept_errno = errno;
  leave();
  if (outer) {
    enter(outer);
    on_knock(KNOCK);
    was_knocked = false;
  }
  errno = kept_errno;
}

bool take_knock(void) {
  bool was = was_knocked;
  was_knocked = false;
  return was;
}

static bool awaits_knock(void) { return entry && left_until(deadline); }

const struct timespec *limit_from_now(void) {
  if (awaits_knock()) {
    return NULL;
  }
  limit = timespec_of(left_until(deadline));
  return &limit;
}

int limit_ms(void) {
  if (awaits_knock()) {
    return -1;
  }
  int64_t ms = (left_until(deadline) + MILLISECOND - 1) / MILLISECOND;
  return ms < INT_MAX ? (int)ms : INT_MAX;
}

const struct timespec *limit_on(clockid_t clock) {
  if (!awaits_knock()) {
    int64_t left = left_until(deadline);
    REAL(clock_gettime)(clock, &limit);
    limit = timespec_of(left ? ns_of(&limit) + left : 0);
  }
  return &limit;
}
