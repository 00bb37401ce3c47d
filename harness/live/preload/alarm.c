// `alarm` and `setitimer`. failshut sends the signal, so an alarm outlasts an `exec`.

#include "preload.h"

#include <sys/time.h>
#include <unistd.h>

static struct timeval timeval_of(int64_t ns) {
  return (struct timeval){.tv_sec = ns / SECOND, .tv_usec = ns % SECOND / MICROSECOND};
}

// Where it is negative, the system would refuse the time.
static int64_t ns_of_timeval(const struct timeval *given) {
  if (given->tv_sec < 0 || given->tv_usec < 0 || given->tv_usec >= SECOND / MICROSECOND) {
    return -1;
  }
  return ns_of(&(struct timespec){given->tv_sec, given->tv_usec * MICROSECOND});
}

EXPORTED int getitimer(__itimer_which_t which, struct itimerval *timer) {
  struct member *member = which == ITIMER_REAL ? own_member() : NULL;
  if (!member) {
    return REAL(getitimer)(which, timer);
  }
  int64_t at = member->alarm_at_ns;
  // No time left would mean that it is not set.
  timer->it_value = timeval_of(at ? left_until(at - MICROSECOND) + MICROSECOND : 0);
  timer->it_interval = timeval_of(at ? member->alarm_every_ns : 0);
  return 0;
}

EXPORTED int setitimer(__itimer_which_t which, const struct itimerval *timer,
                       struct itimerval *before) {
  struct member *member = which == ITIMER_REAL ? own_member() : NULL;
  int64_t first = timer ? ns_of_timeval(&timer->it_value) : 0;
  int64_t every = timer ? ns_of_timeval(&timer->it_interval) : 0;
  if (!member || first < 0 || every < 0) {
    return REAL(setitimer)(which, timer, before);
  }
  if (before) {
    getitimer(which, before);
  }
  member->alarm_every_ns = every;
  member->alarm_at_ns = first ? deadline_after(first) : 0;
  return 0;
}

EXPORTED unsigned alarm(unsigned seconds) {
  struct itimerval before = {0};
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, &before);
  // As the system does: to the nearest second, but never 0 for one that was set.
  time_t left = before.it_value.tv_sec + (before.it_value.tv_usec >= SECOND / MICROSECOND / 2);
  return left || !timerisset(&before.it_value) ? (unsigned)left : 1;
}
