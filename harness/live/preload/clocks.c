// Reading the clocks.

#include "preload.h"

#include <sys/time.h>

// About 146 years. Twice this still fits in 64 bits.
#define NEVER (INT64_MAX / 2)
#define YEAR (365 * 86400 * SECOND)

int64_t now_ns(void) { return running_page()->now_ns; }

int64_t ns_of(const struct timespec *time) {
  return time->tv_sec >= NEVER / SECOND ? NEVER : time->tv_sec * SECOND + time->tv_nsec;
}

struct timespec timespec_of(int64_t ns) {
  return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

bool is_virtual_time(const struct timespec *time) {
  return running_page() && time && time->tv_sec >= 0 && time->tv_nsec >= 0 &&
         time->tv_nsec < SECOND;
}

static bool is_wall(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

bool is_virtual_clock(clockid_t clock) {
  bool is_monotonic = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE ||
                      clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_BOOTTIME;
  return (is_monotonic || is_wall(clock)) && running_page();
}

static int64_t ahead_ns(clockid_t clock) {
  return is_wall(clock) ? running_page()->wall_ahead_ns : 0;
}

int64_t deadline_after(int64_t ns) { return now_ns() + ns; }

int64_t deadline_at(clockid_t clock, const struct timespec *time) {
  int64_t deadline = ns_of(time) - ahead_ns(clock);
  // 0 stands for no deadline.
  return deadline > 0 ? deadline : 1;
}

int64_t left_until(int64_t deadline) {
  int64_t left = deadline - now_ns();
  return left > 0 ? left : 0;
}

clockid_t likely_clock(const struct timespec *time) {
  return ns_of(time) > ahead_ns(CLOCK_REALTIME) - YEAR ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

// Each reading moves the clock on a little, so that two differ and a loop on the clock ends. That
// is never by more than has really passed since the last.
static int64_t read_ns(clockid_t clock) {
  static THREAD_LOCAL int64_t last_real_ns;
  struct timespec real;
  REAL(clock_gettime)(CLOCK_MONOTONIC, &real);
  int64_t passed = ns_of(&real) - last_real_ns;
  int64_t step = passed < MICROSECOND ? passed : MICROSECOND;
  last_real_ns += passed;
  return atomic_fetch_add(&running_page()->now_ns, step) + step + ahead_ns(clock);
}

EXPORTED int clock_gettime(clockid_t clock, struct timespec *time) {
  if (!is_virtual_clock(clock)) {
    return REAL(clock_gettime)(clock, time);
  }
  *time = timespec_of(read_ns(clock));
  return 0;
}

EXPORTED int gettimeofday(struct timeval *time, void *zone) {
  int outcome = REAL(gettimeofday)(time, zone);
  // Its header says that `time` is never null, but the system call allows that.
  struct timeval *volatile given = time;
  if (given && running_page()) {
    struct timespec now = timespec_of(read_ns(CLOCK_REALTIME));
    TIMESPEC_TO_TIMEVAL(time, &now);
  }
  return outcome;
}

EXPORTED time_t time(time_t *copy) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return copy ? (*copy = now.tv_sec) : now.tv_sec;
}

EXPORTED int timespec_get(struct timespec *time, int base) {
  if (base != TIME_UTC) {
    return REAL(timespec_get)(time, base);
  }
  clock_gettime(CLOCK_REALTIME, time);
  return base;
}
