// Keeps this library in front for a module that asks to be bound to the C library first, as PHP has
// its extensions do. Its waits and connections would else go past the clock.

#include "preload.h"

// The C library looks for a module from where its caller is, so this has to stay a tail call.
EXPORTED void *dlopen(const char *path, int flags) {
  return REAL_AT(dlopen, "GLIBC_2.34")(path, flags & ~RTLD_DEEPBIND);
}
