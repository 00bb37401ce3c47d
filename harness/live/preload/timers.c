// `timerfd` and POSIX timers. The system's timer stays unset, and a thread of this library's sets it
// off when it is due.

#include "preload.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/timerfd.h>

#define TIMER_VERSION "GLIBC_2.3.3"

enum { TIMERS = 256 };
enum kind { UNUSED, FILE_TIMER, POSIX_TIMER };

struct timer {
  enum kind kind;
  intptr_t id;
  clockid_t clock;
  // 0 while it is not set.
  int64_t due_ns;
  int64_t every_ns;
};

static struct timer timers[TIMERS];
static pthread_mutex_t timers_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t timers_changed;
static bool has_thread;

void forget_timers(void) {
  if (has_thread) {
    memset(timers, 0, sizeof timers);
    timers_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    has_thread = false;
  }
}

// Signals are blocked meanwhile, since a handler may set a timer. Gives the mask to restore.
static sigset_t lock_timers(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_mutex_lock(&timers_lock);
  return before;
}

static void unlock_timers(sigset_t mask) {
  pthread_mutex_unlock(&timers_lock);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static struct timer *find(enum kind kind, intptr_t id) {
  for (struct timer *timer = timers; timer < timers + TIMERS; timer++) {
    if (timer->kind == kind && timer->id == id) {
      return timer;
    }
  }
  return NULL;
}

static int set_real(enum kind kind, intptr_t id, int flags, const struct itimerspec *setting,
                    struct itimerspec *before) {
  return kind == FILE_TIMER
             ? REAL(timerfd_settime)((int)id, flags, setting, before)
             : REAL_AT(timer_settime, TIMER_VERSION)((timer_t)id, flags, setting, before);
}

static void set_off(struct timer *timer) {
  if (set_real(timer->kind, timer->id, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL)) {
    // Its file has been closed.
    *timer = (struct timer){0};
  }
  timer->due_ns = timer->every_ns ? timer->due_ns + timer->every_ns : 0;
  // Until the system has acted, the process must not seem idle.
  REAL(clock_nanosleep)(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = MICROSECOND}, NULL);
}

// Gives when the next is due, or 0 if none is set.
static int64_t set_off_those_due(void) {
  int64_t next = 0;
  sigset_t mask = lock_timers();
  for (struct timer *timer = timers; timer < timers + TIMERS; timer++) {
    if (timer->due_ns && !left_until(timer->due_ns)) {
      set_off(timer);
    }
    if (timer->due_ns && (!next || timer->due_ns < next)) {
      next = timer->due_ns;
    }
  }
  unlock_timers(mask);
  return next;
}

static void *keep_timers(void *unused) {
  for (;;) {
    int64_t next = set_off_those_due();
    if (next) {
      WAIT(next, REAL(sem_timedwait)(&timers_changed, limit_on(CLOCK_REALTIME)));
    } else {
      sem_wait(&timers_changed);
    }
  }
  return unused;
}

static void add(enum kind kind, intptr_t id, clockid_t clock) {
  sigset_t mask = lock_timers();
  if (!has_thread) {
    pthread_t thread;
    sem_init(&timers_changed, 0, 0);
    has_thread = pthread_create(&thread, NULL, keep_timers, NULL) == 0;
  }
  // A file's number is used again once it is closed.
  struct timer *place = find(kind, id) ? find(kind, id) : find(UNUSED, 0);
  if (place && has_thread) {
    *place = (struct timer){.kind = kind, .id = id, .clock = clock};
  }
  unlock_timers(mask);
}

// Says whether the timer is one of these.
static bool get(enum kind kind, intptr_t id, struct itimerspec *setting) {
  sigset_t mask = lock_timers();
  struct timer *timer = find(kind, id);
  if (timer && setting) {
    // No time left would mean that it is not set.
    setting->it_value = timespec_of(timer->due_ns ? left_until(timer->due_ns - 1) + 1 : 0);
    setting->it_interval = timespec_of(timer->every_ns);
  }
  unlock_timers(mask);
  return timer;
}

// For a timer that is not among these, such as one that was inherited. It runs in real time.
static int set_unknown(enum kind kind, intptr_t id, int flags, const struct itimerspec *setting,
                       struct itimerspec *before) {
  struct itimerspec from_now = *setting;
  if (kind == FILE_TIMER && flags & TIMER_ABSTIME && ns_of(&setting->it_value)) {
    int64_t deadline = deadline_at(likely_clock(&setting->it_value), &setting->it_value);
    from_now.it_value = timespec_of(left_until(deadline) + 1);
    flags = 0;
  }
  return set_real(kind, id, flags, &from_now, before);
}

static int set(enum kind kind, intptr_t id, int flags, const struct itimerspec *setting,
               struct itimerspec *before) {
  if (!setting || !is_virtual_time(&setting->it_value) || !is_virtual_time(&setting->it_interval)) {
    return set_real(kind, id, flags, setting, before);
  }
  struct itimerspec given = *setting;
  if (!get(kind, id, before)) {
    return set_unknown(kind, id, flags, &given, before);
  }
  sigset_t mask = lock_timers();
  // This also forgets an expiry that was not read.
  int outcome = set_real(kind, id, 0, &(struct itimerspec){0}, NULL);
  struct timer *timer = find(kind, id);
  if (timer && outcome == 0) {
    int64_t due = flags & TIMER_ABSTIME ? deadline_at(timer->clock, &given.it_value)
                                        : deadline_after(ns_of(&given.it_value));
    timer->due_ns = ns_of(&given.it_value) ? due : 0;
    timer->every_ns = ns_of(&given.it_interval);
    sem_post(&timers_changed);
  }
  unlock_timers(mask);
  return outcome;
}

EXPORTED int timerfd_create(clockid_t clock, int flags) {
  int file = REAL(timerfd_create)(clock, flags);
  if (file >= 0 && is_virtual_clock(clock)) {
    add(FILE_TIMER, file, clock);
  }
  return file;
}

EXPORTED int timerfd_settime(int file, int flags, const struct itimerspec *setting,
                             struct itimerspec *before) {
  return set(FILE_TIMER, file, flags, setting, before);
}

EXPORTED int timerfd_gettime(int file, struct itimerspec *setting) {
  return get(FILE_TIMER, file, setting) ? 0 : REAL(timerfd_gettime)(file, setting);
}

EXPORTED int timer_create(clockid_t clock, struct sigevent *event, timer_t *id) {
  int outcome = REAL_AT(timer_create, TIMER_VERSION)(clock, event, id);
  if (outcome == 0 && is_virtual_clock(clock)) {
    add(POSIX_TIMER, (intptr_t)*id, clock);
  }
  return outcome;
}

EXPORTED int timer_settime(timer_t id, int flags, const struct itimerspec *setting,
                           struct itimerspec *before) {
  return set(POSIX_TIMER, (intptr_t)id, flags, setting, before);
}

EXPORTED int timer_gettime(timer_t id, struct itimerspec *setting) {
  return get(POSIX_TIMER, (intptr_t)id, setting)
             ? 0
             : REAL_AT(timer_gettime, TIMER_VERSION)(id, setting);
}

EXPORTED int timer_delete(timer_t id) {
  sigset_t mask = lock_timers();
  struct timer *timer = find(POSIX_TIMER, (intptr_t)id);
  if (timer) {
    *timer = (struct timer){0};
  }
  unlock_timers(mask);
  return REAL_AT(timer_delete, TIMER_VERSION)(id);
}
