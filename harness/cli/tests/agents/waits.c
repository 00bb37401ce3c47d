// Waits ten minutes in each of the C library's ways. It fails unless each took just that.

#define _GNU_SOURCE
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { LONG = 600 };
static const struct timespec LONG_TIME = {.tv_sec = LONG};

static struct timespec *ahead(clockid_t clock) {
  static struct timespec time;
  clock_gettime(clock, &time);
  time.tv_sec += LONG;
  return &time;
}

static double seconds(void) {
  struct timeval now;
  gettimeofday(&now, NULL);
  return (double)now.tv_sec + (double)now.tv_usec / 1e6;
}

#define CHECK(wait)                                                                                \
  do {                                                                                             \
    double began = seconds();                                                                      \
    wait;                                                                                          \
    double took = seconds() - began;                                                               \
    if (took < LONG - 0.001 || took > LONG + 5) {                                                  \
      fprintf(stderr, "%s took %f\n", #wait, took);                                                \
      exit(1);                                                                                     \
    }                                                                                              \
  } while (0)

static void by_condition(clockid_t clock) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_condattr_t attributes;
  pthread_cond_t condition;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, clock);
  pthread_cond_init(&condition, &attributes);
  pthread_mutex_lock(&mutex);
  pthread_cond_timedwait(&condition, &mutex, ahead(clock));
}

static ssize_t by_timerfd(int flags, struct itimerspec setting, int expiries) {
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  uint64_t count;
  timerfd_settime(timer, flags, &setting, NULL);
  while (expiries-- > 0 && read(timer, &count, sizeof count) > 0) {
  }
  return close(timer);
}

static ssize_t by_socket_timeout(void) {
  int ends[2];
  char byte;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = LONG},
             sizeof(struct timeval));
  return recv(ends[0], &byte, 1, 0);
}

static void by_posix_timer(const sigset_t *alarms) {
  timer_t timer;
  timer_create(CLOCK_REALTIME, NULL, &timer);
  timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value = *ahead(CLOCK_REALTIME)},
                NULL);
  sigwaitinfo(alarms, NULL);
}

// The library cannot know of this one, so time must not jump past it.
static void *sleep_unseen(void *semaphore) {
  syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000000}, NULL);
  sem_post(semaphore);
  return NULL;
}

int main(void) {
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&held);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  int word = 0;

  CHECK(sleep(LONG));
  CHECK(usleep(LONG * 1000000));
  CHECK(nanosleep(&LONG_TIME, NULL));
  CHECK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, ahead(CLOCK_REALTIME), NULL));
  CHECK(poll(NULL, 0, LONG * 1000));
  CHECK(ppoll(NULL, 0, &LONG_TIME, &all));
  CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = LONG}));
  CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, LONG * 1000));
  CHECK(sigtimedwait(&all, NULL, &LONG_TIME));
  CHECK(by_condition(CLOCK_REALTIME));
  CHECK(by_condition(CLOCK_MONOTONIC));
  CHECK(sem_timedwait(&semaphore, ahead(CLOCK_REALTIME)));
  CHECK(pthread_mutex_timedlock(&held, ahead(CLOCK_REALTIME)));
  CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &LONG_TIME, NULL, 0));
  CHECK(by_socket_timeout());
  CHECK(by_timerfd(0, (struct itimerspec){{.tv_sec = 200}, {.tv_sec = 200}}, 3));
  CHECK(by_timerfd(TFD_TIMER_ABSTIME, (struct itimerspec){.it_value = *ahead(CLOCK_MONOTONIC)}, 1));
  CHECK(by_posix_timer(&all));

  pthread_t thread;
  pthread_create(&thread, NULL, sleep_unseen, &semaphore);
  return sem_timedwait(&semaphore, ahead(CLOCK_REALTIME)) ? 1 : 0;
}
