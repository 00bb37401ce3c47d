// A file's lock that is not to be had may be held by a process outside the subject. The sleeps
// between tries are then waits for that process, as they are after a word with an outside server.
// No outsider knows of the state folder.

#include "preload.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>

static int note_refusal(int file, int outcome) {
  int kept_errno = errno;
  bool is_refused = outcome == -1 && (errno == EAGAIN || errno == EACCES);
  if (is_refused && running_page() && !is_state_file(file)) {
    running_page()->outside_contacts++;
  }
  errno = kept_errno;
  return outcome;
}

EXPORTED int flock(int file, int operation) {
  return note_refusal(file, REAL(flock)(file, operation));
}

EXPORTED int fcntl(int file, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void *argument = va_arg(arguments, void *);
  va_end(arguments);
  return note_refusal(file, REAL(fcntl)(file, command, argument));
}

// On a 64-bit system it is the same call.
EXPORTED int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
