// Hands failshut's variables down to a program that is started without them, as MCP clients start
// their servers. It would otherwise lose the clock, the run's authority and the watchers.
//
// These functions run after `vfork`, so they take no lock and allocate nothing.

#include "preload.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { OWN_MAX = 48, GIVEN_MAX = 2048, VALUE_MAX = 4096 };

static const char PREFIX[] = "FAILSHUT_";

// `part` is the variable that has failshut's own part of `name`. That is joined to what the program
// is given by `between`, or with none is only used in its place.
static const struct shared {
  const char *name, *part, *between;
} SHARED[] = {
    {"LD_PRELOAD=", "FAILSHUT_LIBRARY=", ":"},
    {"PYTHONPATH=", "FAILSHUT_PYTHONPATH=", ":"},
    {"NODE_OPTIONS=", "FAILSHUT_NODE_OPTIONS=", " "},
    {"NODE_EXTRA_CA_CERTS=", "FAILSHUT_AUTHORITIES=", NULL},
};
enum { SHARED_COUNT = sizeof SHARED / sizeof *SHARED };

struct environment {
  char *entries[GIVEN_MAX + OWN_MAX + SHARED_COUNT + 1];
  char joined[SHARED_COUNT][VALUE_MAX];
};

static char *own[OWN_MAX + 1];
static __typeof__(&execve) real_execve, real_execvpe;

void remember_variables(void) {
  size_t count = 0;
  for (char **entry = environ; entry && *entry && count < OWN_MAX; entry++) {
    if (strncmp(*entry, PREFIX, strlen(PREFIX)) == 0) {
      own[count++] = *entry;
    }
  }
  own[count] = NULL;
  real_execve = REAL(execve);
  real_execvpe = REAL(execvpe);
}

// The entry with the name that `like` has before its `=`, or else the end of the list.
static char **find(char **entries, const char *like) {
  size_t bytes = strcspn(like, "=") + 1;
  while (*entries && strncmp(*entries, like, bytes) != 0) {
    entries++;
  }
  return entries;
}

static void join(char **entries, const struct shared *shared, char *joined) {
  const char *part = *find(own, shared->part);
  part = part ? part + strlen(shared->part) : "";
  char **place = find(entries, shared->name);
  if (!*part || (*place && (!shared->between || strstr(*place, part)))) {
    return;
  }
  int bytes = *place ? snprintf(joined, VALUE_MAX, "%s%s%s", *place, shared->between, part)
                     : snprintf(joined, VALUE_MAX, "%s%s", shared->name, part);
  if (bytes < VALUE_MAX) {
    *place = joined;
  }
}

// `all` is zeroed.
static char *const *completed(char *const given[], struct environment *all) {
  for (size_t index = 0; given && given[index]; index++) {
    if (index == GIVEN_MAX) {
      return given;
    }
    all->entries[index] = given[index];
  }
  for (char **entry = own; *entry; entry++) {
    char **place = find(all->entries, *entry);
    *place = *place ? *place : *entry;
  }
  for (size_t index = 0; index < SHARED_COUNT; index++) {
    join(all->entries, &SHARED[index], all->joined[index]);
  }
  return all->entries;
}

#define COMPLETED(given) completed(given, &(struct environment){0})

EXPORTED int execve(const char *path, char *const words[], char *const given[]) {
  return (real_execve ? real_execve : REAL(execve))(path, words, COMPLETED(given));
}

EXPORTED int execvpe(const char *name, char *const words[], char *const given[]) {
  return (real_execvpe ? real_execvpe : REAL(execvpe))(name, words, COMPLETED(given));
}

EXPORTED int execv(const char *path, char *const words[]) { return execve(path, words, environ); }

EXPORTED int execvp(const char *name, char *const words[]) { return execvpe(name, words, environ); }

EXPORTED int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *options, char *const words[],
                         char *const given[]) {
  return REAL_AT(posix_spawn, "GLIBC_2.15")(child, path, actions, options, words, COMPLETED(given));
}

EXPORTED int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *options, char *const words[],
                          char *const given[]) {
  return REAL_AT(posix_spawnp, "GLIBC_2.15")(child, name, actions, options, words,
                                             COMPLETED(given));
}
