// A file's lock that is not to be had may be held by a process outside the subject. The sleeps
// between tries are then waits for that process, as they are after a word with an outside server.

#include "preload.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>

static int note_refusal(int outcome) {
  if (outcome == -1 && (errno == EAGAIN || errno == EACCES) && running_page()) {
    running_page()->outside_contacts++;
  }
  return outcome;
}

EXPORTED int flock(int file, int operation) { return note_refusal(REAL(flock)(file, operation)); }

EXPORTED int fcntl(int file, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void *argument = va_arg(arguments, void *);
  va_end(arguments);
  return note_refusal(REAL(fcntl)(file, command, argument));
}

// On a 64-bit system it is the same call.
EXPORTED int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
