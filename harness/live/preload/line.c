// The connection on which the library asks about files. A database makes dozens of changes in a
// life, and a new connection costs more than most of them, so one is kept as a spare.

#include "preload.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

// Programs count on getting the low numbers, and scripts name round ones. From 64 on, the system
// would have to grow its table, which is slow.
enum { SPARE_NUMBER_MIN = 57 };
// A process that may open fewer files than this may need them all.
enum { AMPLE_FILES = 1024 };

struct spare {
  int line;
  ino_t inode;
  pid_t owner;
};

static const struct spare NO_SPARE = {-1, 0, 0};

// It never waits, since a signal handler may write a file. If it is busy, nothing is exchanged.
static struct spare exchange(struct spare given) {
  static atomic_flag is_busy = ATOMIC_FLAG_INIT;
  static struct spare kept = {-1, 0, 0};
  if (atomic_flag_test_and_set(&is_busy)) {
    return given;
  }
  struct spare taken = kept;
  kept = given;
  atomic_flag_clear(&is_busy);
  return taken;
}

// 0 unless it is a socket.
static ino_t inode_of(int line) {
  struct stat status;
  return fstat(line, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// The subject may have closed it, and given its number to a file of its own.
static bool is_intact(struct spare spare) {
  return spare.inode != 0 && inode_of(spare.line) == spare.inode;
}

static void let_go(struct spare spare) {
  if (is_intact(spare)) {
    close(spare.line);
  }
}

int new_line(int port) {
  struct sockaddr_in world = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int line = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(line, (struct sockaddr *)&world, sizeof world) != 0) {
    close(line);
    return -1;
  }
  return line;
}

int take_line(int port) {
  struct spare spare = exchange(NO_SPARE);
  // After a fork, two processes would read each other's answers.
  if (spare.owner != getpid() || !is_intact(spare)) {
    let_go(spare);
    return new_line(port);
  }
  return spare.line;
}

static bool has_ample_files(void) {
  struct rlimit files;
  return getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur >= AMPLE_FILES;
}

void keep_line(int line) {
  // Not closed on `exec`: bash takes such a file for its own, and undoes a script's `exec 57>file`.
  int copy = has_ample_files() ? REAL(fcntl)(line, F_DUPFD, SPARE_NUMBER_MIN) : -1;
  close(line);
  let_go(exchange((struct spare){copy, inode_of(copy), getpid()}));
}
