// One thread's timed wait: entered in the page, and ended by failshut's wake.

#include "preload.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

// Far ahead on any clock, and still a time that the system accepts.
#define FAR_SECONDS (INT64_C(1) << 33)

// 0 outside a wait.
static THREAD_LOCAL volatile int64_t deadline;
// NULL if no wake can come. The wait then has a real limit, and failshut sees that.
static THREAD_LOCAL struct sleeper *entry;
static THREAD_LOCAL struct timespec limit;
static THREAD_LOCAL volatile sig_atomic_t was_woken;

// Condition variables and locks go back to sleep after a signal. They read their limit again when
// they do, so it is put in the past here.
static void on_wake(int number) {
  (void)number;
  was_woken = true;
  if (deadline && !left_until(deadline)) {
    limit = timespec_of(0);
  }
}

// Asked for each wait, as a program may reset its handlers, or have its own use for the signal.
static bool can_hear_wakes(void) {
  struct sigaction action;
  sigaction(WAKE, NULL, &action);
  if (action.sa_handler == SIG_DFL) {
    action = (struct sigaction){.sa_handler = on_wake};
    sigaction(WAKE, &action, NULL);
  }
  return action.sa_handler == on_wake;
}

// Knocks are blocked between waits, so that a late one interrupts no other call.
static void mask_wakes(int how) {
  sigset_t wakes;
  sigemptyset(&wakes);
  sigaddset(&wakes, WAKE);
  pthread_sigmask(how, &wakes, NULL);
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
  place->missed_wakes = 0;
  return place;
}

static void enter(int64_t due) {
  deadline = due;
  limit = (struct timespec){.tv_sec = FAR_SECONDS};
  entry = left_until(due) && can_hear_wakes() ? take_place() : NULL;
  if (entry) {
    mask_wakes(SIG_UNBLOCK);
    was_woken = false;
    entry->due_ns = due;
  }
}

static void leave(void) {
  if (entry) {
    entry->due_ns = 0;
    entry->tid = 0;
    mask_wakes(SIG_BLOCK);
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
    on_wake(WAKE);
    was_woken = false;
  }
  errno = kept_errno;
}

bool take_wake(void) {
  bool was = was_woken;
  was_woken = false;
  return was;
}

static bool awaits_wake(void) { return entry && left_until(deadline); }

const struct timespec *limit_from_now(void) {
  if (awaits_wake()) {
    return NULL;
  }
  limit = timespec_of(left_until(deadline));
  return &limit;
}

int limit_ms(void) {
  if (awaits_wake()) {
    return -1;
  }
  int64_t ms = (left_until(deadline) + MILLISECOND - 1) / MILLISECOND;
  return ms < INT_MAX ? (int)ms : INT_MAX;
}

const struct timespec *limit_on(clockid_t clock) {
  if (!awaits_wake()) {
    int64_t left = left_until(deadline);
    REAL(clock_gettime)(clock, &limit);
    limit = timespec_of(left ? ns_of(&limit) + left : 0);
  }
  return &limit;
}
