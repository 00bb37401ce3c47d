// Sleeps, and waits for files and signals.

#include "preload.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>
#include <unistd.h>

// Older headers lack these.
int epoll_pwait2(int, struct epoll_event *, int, const struct timespec *, const sigset_t *);
int __poll_chk(struct pollfd *, nfds_t, int, size_t);

static bool is_timed(const struct timespec *time) { return is_virtual_time(time) && ns_of(time); }

// A copy of `set` without the wake, or NULL for NULL.
static const sigset_t *without_wake(const sigset_t *set, sigset_t *copy) {
  if (!set) {
    return NULL;
  }
  *copy = *set;
  sigdelset(copy, WAKE);
  return copy;
}

// Gives 0, or EINTR after a signal.
static int sleep_until(int64_t deadline, struct timespec *left) {
  int kept_errno = errno;
  int outcome = WAIT(deadline, REAL(ppoll)(NULL, 0, limit_from_now(), NULL));
  if (outcome && left) {
    *left = timespec_of(left_until(deadline));
  }
  errno = kept_errno;
  return outcome ? EINTR : 0;
}

EXPORTED int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                             struct timespec *left) {
  if (!is_virtual_clock(clock) || !is_timed(time)) {
    return REAL(clock_nanosleep)(clock, flags, time, left);
  }
  return flags & TIMER_ABSTIME ? sleep_until(deadline_at(clock, time), NULL)
                               : sleep_until(deadline_after(ns_of(time)), left);
}

EXPORTED int nanosleep(const struct timespec *time, struct timespec *left) {
  int error = clock_nanosleep(CLOCK_MONOTONIC, 0, time, left);
  if (error) {
    errno = error;
  }
  return error ? -1 : 0;
}

EXPORTED int usleep(useconds_t microseconds) {
  struct timespec time = timespec_of(microseconds * MICROSECOND);
  return nanosleep(&time, NULL);
}

EXPORTED unsigned sleep(unsigned seconds) {
  struct timespec time = {.tv_sec = seconds};
  return nanosleep(&time, &time) ? (unsigned)time.tv_sec : 0;
}

EXPORTED int poll(struct pollfd *files, nfds_t count, int ms) {
  if (ms <= 0 || !running_page()) {
    return REAL(poll)(files, count, ms);
  }
  return WAIT(deadline_after(ms * MILLISECOND), REAL(poll)(files, count, limit_ms()));
}

// What a fortified program calls. The real one reports a list that is too short.
EXPORTED int __poll_chk(struct pollfd *files, nfds_t count, int ms, size_t bytes) {
  bool fits = count <= bytes / sizeof *files;
  return fits ? poll(files, count, ms) : REAL(__poll_chk)(files, count, ms, bytes);
}

EXPORTED int ppoll(struct pollfd *files, nfds_t count, const struct timespec *time,
                   const sigset_t *mask) {
  if (!is_timed(time)) {
    return REAL(ppoll)(files, count, time, mask);
  }
  sigset_t copy;
  mask = without_wake(mask, &copy);
  return WAIT(deadline_after(ns_of(time)), REAL(ppoll)(files, count, limit_from_now(), mask));
}

EXPORTED int pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors,
                     const struct timespec *time, const sigset_t *mask) {
  if (!is_timed(time)) {
    return REAL(pselect)(count, reads, writes, errors, time, mask);
  }
  sigset_t copy;
  mask = without_wake(mask, &copy);
  return WAIT(deadline_after(ns_of(time)),
              REAL(pselect)(count, reads, writes, errors, limit_from_now(), mask));
}

EXPORTED int select(int count, fd_set *reads, fd_set *writes, fd_set *errors,
                    struct timeval *given) {
  struct timespec time = {0};
  if (given && given->tv_usec >= 0 && given->tv_usec < SECOND / MICROSECOND) {
    TIMEVAL_TO_TIMESPEC(given, &time);
  }
  if (!is_timed(&time)) {
    return REAL(select)(count, reads, writes, errors, given);
  }
  int64_t deadline = deadline_after(ns_of(&time));
  int ready = pselect(count, reads, writes, errors, &time, NULL);
  // On Linux it tells how much of its time was left.
  time = timespec_of(left_until(deadline));
  TIMESPEC_TO_TIMEVAL(given, &time);
  return ready;
}

static int epoll_for(int64_t ns, int epoll, struct epoll_event *events, int most,
                     const sigset_t *mask) {
  sigset_t copy;
  mask = without_wake(mask, &copy);
  return WAIT(deadline_after(ns), REAL(epoll_pwait)(epoll, events, most, limit_ms(), mask));
}

EXPORTED int epoll_pwait(int epoll, struct epoll_event *events, int most, int ms,
                         const sigset_t *mask) {
  return ms > 0 && running_page() ? epoll_for(ms * MILLISECOND, epoll, events, most, mask)
                                  : REAL(epoll_pwait)(epoll, events, most, ms, mask);
}

EXPORTED int epoll_pwait2(int epoll, struct epoll_event *events, int most,
                          const struct timespec *time, const sigset_t *mask) {
  if (is_timed(time)) {
    return epoll_for(ns_of(time), epoll, events, most, mask);
  }
  // A program may find this one by name, where the C library is too old to have its own.
  return REAL(epoll_pwait2) ? REAL(epoll_pwait2)(epoll, events, most, time, mask)
                            : (errno = ENOSYS, -1);
}

EXPORTED int epoll_wait(int epoll, struct epoll_event *events, int most, int ms) {
  return epoll_pwait(epoll, events, most, ms, NULL);
}

EXPORTED int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *time) {
  if (!is_timed(time)) {
    return REAL(sigtimedwait)(set, info, time);
  }
  sigset_t copy;
  set = without_wake(set, &copy);
  return WAIT(deadline_after(ns_of(time)), REAL(sigtimedwait)(set, info, limit_from_now()));
}
