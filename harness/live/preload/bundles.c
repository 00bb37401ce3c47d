// Gives a client that brings its own list of authorities the run's list in its place. A user's own
// file of such a name may be for a server of their own, so only those of packages count.

#include "preload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const NAMES[] = {"/cacert.pem",     "/cacerts.pem",         "/cacerts.txt",
                                    "/ca-bundle.crt", "/ca-certificates.crt", NULL};
static const char *const FOLDERS[] = {"-packages/", "/node_modules/", "/vendor/",
                                      "/gems/",     "/certifi/",      NULL};

static bool is_bundle(const char *path) {
  const char *last = path ? strrchr(path, '/') : NULL;
  bool has_name = false, has_folder = false;
  for (const char *const *name = NAMES; last && *name; name++) {
    has_name |= strcmp(last, *name) == 0;
  }
  for (const char *const *folder = FOLDERS; has_name && *folder; folder++) {
    has_folder |= strstr(path, *folder) != NULL;
  }
  return has_folder;
}

const char *path_to_read(const char *path) {
  const char *own = is_bundle(path) ? getenv("FAILSHUT_AUTHORITIES") : NULL;
  return own ? own : path;
}

// OpenSSL opens its files so.
EXPORTED FILE *fopen(const char *path, const char *mode) {
  return REAL(fopen)(mode[0] == 'r' && !strchr(mode, '+') ? path_to_read(path) : path, mode);
}
EXPORTED __typeof__(fopen64) fopen64 __attribute__((alias("fopen")));
