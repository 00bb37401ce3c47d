// What the parts of the preloaded library share. The library gives a process the clock that the
// harness keeps, and tells failshut when each of its waits is due.

#pragma once

#define _GNU_SOURCE
// A fortified build would define some of the replaced functions inline.
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))
// The only model that a signal handler may touch.
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

// The function that this library's own `name` replaces. Some have an older twin under the same
// name, which `dlsym` may find, so these give the `version` that they mean.
#define REAL_AT(name, version)                                                                     \
  ({                                                                                               \
    static void *_Atomic found;                                                                    \
    (__typeof__(&name))(found ? found : (found = find_real(#name, version)));                      \
  })
#define REAL(name) REAL_AT(name, NULL)

void *find_real(const char *name, const char *version);

// The page: memory that is shared with failshut. `src/clock/virtual_time/page.rs` has its twin.

typedef _Atomic int64_t word;

enum { PORTS = 4, OWN_PORTS = 64, PLACES = 1024 };

// A process that has loaded the library, at the place that its id gives.
struct member {
  word pid;
  // Where it has the page. After an `exec` that loses the library, the page is not there.
  word page_address;
  word alarm_at_ns;
  word alarm_every_ns;
};

// A thread in a timed wait, at the place that its id gives.
struct sleeper {
  word tid;
  // 0 while the rest is being written.
  word due_ns;
  word missed_wakes;
  word unused;
};

struct page {
  word magic;
  // The monotonic clock. Until it is set, the library does nothing.
  word now_ns;
  word wall_ahead_ns;
  word connections;
  word outside_contacts;
  word has_met_go;
  word ports[PORTS];
  // Ports on which the subject itself listens, each at the place that its number gives.
  word own_ports[OWN_PORTS];
  struct member members[PLACES];
  struct sleeper sleepers[PLACES];
};

// NULL while this process has no virtual clock.
struct page *running_page(void);
// NULL if this process has no place in the page.
struct member *own_member(void);

// Times. A deadline is a reading of the virtual monotonic clock.

#define SECOND INT64_C(1000000000)
#define MILLISECOND INT64_C(1000000)
#define MICROSECOND INT64_C(1000)

int64_t now_ns(void);
int64_t ns_of(const struct timespec *time);
struct timespec timespec_of(int64_t ns);
// Whether the clock is virtual, and this is a time that the system would accept.
bool is_virtual_time(const struct timespec *time);
bool is_virtual_clock(clockid_t clock);
int64_t deadline_after(int64_t ns);
int64_t deadline_at(clockid_t clock, const struct timespec *time);
int64_t left_until(int64_t deadline);
// The clock that a deadline is on, for calls that are not told.
clockid_t likely_clock(const struct timespec *time);

// Waits. The real call has no limit: when the wait is due failshut ends it, with this signal.
// It is ignored by default, so a wake that comes too late does no harm.

#define WAKE SIGURG

int64_t begin_wait(int64_t deadline);
void end_wait(int64_t outer_deadline);
bool take_wake(void);
void forget_wait(void);

// The limit to give the real call, in each of the forms that calls take.
const struct timespec *limit_from_now(void);
int limit_ms(void);
const struct timespec *limit_on(clockid_t clock);

// Makes `call`, which takes one of those limits, until it ends for another reason than a wake.
#define WAIT(deadline, call)                                                                       \
  ({                                                                                               \
    int64_t outer = begin_wait(deadline);                                                          \
    __typeof__(call) awaited;                                                                      \
    do {                                                                                           \
      awaited = (call);                                                                            \
    } while (awaited == -1 && errno == EINTR && take_wake());                                     \
    end_wait(outer);                                                                               \
    awaited;                                                                                       \
  })

void forget_timers(void);

// The folder in which a durable subject keeps its state.

void learn_state_folder(void);
// The file that stands for `path`, which is mostly itself.
const char *path_to_read(const char *path);
bool is_state_file(int file);
// A new connection to the world, or -1.
int new_line(int port);
// A connection to the world that no other thread has, or -1. It is to be closed or kept.
int take_line(int port);
void keep_line(int line);

// The watchers of tools' functions.

// What stands for the file at `path`, which is to be read, or -1 if nothing does.
int open_for_watcher(const char *path, int flags);
// Notes the variables that each child is to have.
void remember_variables(void);

// Forks of Node. A text that a function gives says why there can be none.

// Forks, and gives a file that is empty in the fork. In the parent it comes once the fork has ended,
// and has its exit code. A trial only looks for a reason not to, and the file then has that.
int open_fork(bool is_trial);
void join_after_fork(void);
const char *hold_threads(void);
void release_threads(void);
bool restart_threads(void);
const char *list_files(void);
void mark_if_peer_is_own(int socket);
bool renew_files(void);
// As much of a file as fits.
void read_text(const char *path, char *text, size_t size);
