// Timed waits for other threads. Their deadlines are readings of the virtual clock, which the
// system would take for its own, so every such call has to be here.

#include "preload.h"

#include <linux/futex.h>
#include <mqueue.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

// The body of a call whose last argument, `time`, is a deadline on `clock`.
#define UNTIL(clock, real, ...)                                                                    \
  (is_virtual_time(time) && is_virtual_clock(clock)                                                \
       ? WAIT(deadline_at(clock, time), real(__VA_ARGS__, limit_on(clock)))                        \
       : real(__VA_ARGS__, time))

EXPORTED int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    const struct timespec *time) {
  clockid_t clock = running_page() ? likely_clock(time) : CLOCK_REALTIME;
  return UNTIL(clock, REAL_AT(pthread_cond_timedwait, "GLIBC_2.3.2"), condition, mutex);
}

EXPORTED int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    clockid_t clock, const struct timespec *time) {
  return UNTIL(clock, REAL(pthread_cond_clockwait), condition, mutex, clock);
}

EXPORTED int sem_timedwait(sem_t *semaphore, const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(sem_timedwait), semaphore);
}

EXPORTED int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time) {
  return UNTIL(clock, REAL(sem_clockwait), semaphore, clock);
}

EXPORTED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(pthread_mutex_timedlock), mutex);
}

EXPORTED int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                     const struct timespec *time) {
  return UNTIL(clock, REAL(pthread_mutex_clocklock), mutex, clock);
}

EXPORTED int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(pthread_rwlock_timedrdlock), lock);
}

EXPORTED int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(pthread_rwlock_timedwrlock), lock);
}

EXPORTED int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                        const struct timespec *time) {
  return UNTIL(clock, REAL(pthread_rwlock_clockrdlock), lock, clock);
}

EXPORTED int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                        const struct timespec *time) {
  return UNTIL(clock, REAL(pthread_rwlock_clockwrlock), lock, clock);
}

EXPORTED int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(pthread_timedjoin_np), thread, result);
}

EXPORTED int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                  const struct timespec *time) {
  return UNTIL(clock, REAL(pthread_clockjoin_np), thread, result, clock);
}

EXPORTED int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(cnd_timedwait), condition, mutex);
}

EXPORTED int mtx_timedlock(mtx_t *mutex, const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(mtx_timedlock), mutex);
}

EXPORTED ssize_t mq_timedreceive(mqd_t queue, char *bytes, size_t most, unsigned *priority,
                                 const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(mq_timedreceive), queue, bytes, most, priority);
}

EXPORTED int mq_timedsend(mqd_t queue, const char *bytes, size_t count, unsigned priority,
                          const struct timespec *time) {
  return UNTIL(CLOCK_REALTIME, REAL(mq_timedsend), queue, bytes, count, priority);
}

enum { SYSCALL_ARGUMENTS = 6 };

static long futex(const long *given, const struct timespec *time) {
  return REAL(syscall)(SYS_futex, given[0], given[1], given[2], time, given[4], given[5]);
}

static long timed_futex(const long *given) {
  const struct timespec *time = (const struct timespec *)given[3];
  clockid_t clock = given[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  // For any other operation, that argument is no pointer.
  int operation = (int)given[1] & FUTEX_CMD_MASK;
  if (operation == FUTEX_WAIT && is_virtual_time(time)) {
    return WAIT(deadline_after(ns_of(time)), futex(given, limit_from_now()));
  }
  if (operation == FUTEX_WAIT_BITSET && is_virtual_time(time)) {
    return WAIT(deadline_at(clock, time), futex(given, limit_on(clock)));
  }
  return futex(given, time);
}

// Rust's and C++'s standard libraries wait through this, and some event loops do.
EXPORTED long syscall(long number, ...) {
  long given[SYSCALL_ARGUMENTS];
  va_list arguments;
  va_start(arguments, number);
  for (int index = 0; index < SYSCALL_ARGUMENTS; index++) {
    given[index] = va_arg(arguments, long);
  }
  va_end(arguments);
  switch (number) {
  case SYS_futex:
    return timed_futex(given);
  case SYS_clock_gettime:
    return clock_gettime((clockid_t)given[0], (struct timespec *)given[1]);
  case SYS_epoll_pwait:
    return epoll_pwait((int)given[0], (struct epoll_event *)given[1], (int)given[2], (int)given[3],
                       (const sigset_t *)given[4]);
  default:
    return REAL(syscall)(number, given[0], given[1], given[2], given[3], given[4], given[5]);
  }
}
