// Gives a fork its own files where an event loop has them, so that no case leaves an event for the next.
// The other threads are held meanwhile, so nothing here allocates.

#include "preload.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILES_MAX = 256, PIPE_BYTES_MAX = 1 << 16 };
enum kind { OTHER, PIPE, COUNTER, POLLER };

static struct file {
  enum kind kind;
  ino_t inode;
  int flags;
} files[FILES_MAX];

void read_text(const char *path, char *text, size_t size) {
  int file = REAL(open)(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = read(file, text, size - 1);
  text[length < 0 ? 0 : length] = '\0';
  close(file);
}

static enum kind kind_of(int number) {
  char path[32], link[32] = "";
  snprintf(path, sizeof path, "/proc/self/fd/%d", number);
  if (readlink(path, link, sizeof link - 1) < 0) {
    return OTHER;
  }
  return strncmp(link, "pipe:", strlen("pipe:")) == 0    ? PIPE
         : strcmp(link, "anon_inode:[eventfd]") == 0     ? COUNTER
         : strcmp(link, "anon_inode:[eventpoll]") == 0   ? POLLER
                                                         : OTHER;
}

static bool is_on_network(int number) {
  int domain = AF_UNIX;
  getsockopt(number, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
  return domain != AF_UNIX;
}

const char *list_files(void) {
  for (int number = 0; number < FILES_MAX; number++) {
    struct stat status;
    files[number] = (struct file){OTHER};
    if (fstat(number, &status) != 0) {
      continue;
    }
    if (is_on_network(number)) {
      return "its imports keep a connection or a port open";
    }
    // It was opened before the clock ran, as `tsx` does to its wrapper.
    if (S_ISSOCK(status.st_mode)) {
      mark_if_peer_is_own(number);
    }
    files[number] = (struct file){kind_of(number), status.st_ino, REAL(fcntl)(number, F_GETFL)};
  }
  return NULL;
}

static const char *details_of(int number) {
  static char text[1 << 16];
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fdinfo/%d", number);
  read_text(path, text, sizeof text);
  return text;
}

static bool replace(int number, int by) {
  bool is_done = REAL(fcntl)(by, F_SETFL, files[number].flags) == 0 &&
                 dup3(by, number, O_CLOEXEC) == number;
  close(by);
  return is_done;
}

// One whose other end is elsewhere, as that of the standard output is, stays.
static bool renew_pipe(int reader) {
  for (int writer = 0; writer < FILES_MAX; writer++) {
    const struct file *other = &files[writer];
    if (other->kind == PIPE && other->inode == files[reader].inode && other->flags & O_WRONLY) {
      int ends[2];
      if (pipe(ends) != 0) {
        return false;
      }
      // libuv has a byte in one, as a lock.
      tee(reader, ends[1], PIPE_BYTES_MAX, SPLICE_F_NONBLOCK);
      return replace(reader, ends[0]) && replace(writer, ends[1]);
    }
  }
  return true;
}

static bool renew_counter(int number) {
  const char *count = strstr(details_of(number), "eventfd-count:");
  return count && replace(number, eventfd(strtoul(count + strlen("eventfd-count:"), NULL, 16), 0));
}

static bool renew_poller(int number) {
  const char *line = details_of(number);
  int poller = epoll_create1(0);
  while ((line = strstr(line + 1, "tfd:"))) {
    int file;
    unsigned events;
    unsigned long data;
    if (sscanf(line, "tfd: %d events: %x data: %lx", &file, &events, &data) == 3) {
      epoll_ctl(poller, EPOLL_CTL_ADD, file, &(struct epoll_event){events, {.u64 = data}});
    }
  }
  return replace(number, poller);
}

bool renew_files(void) {
  bool has_all = true;
  for (int number = 0; number < FILES_MAX; number++) {
    if (files[number].kind == PIPE && !(files[number].flags & O_WRONLY)) {
      has_all &= renew_pipe(number);
    } else if (files[number].kind == COUNTER) {
      has_all &= renew_counter(number);
    }
  }
  // These come last, as they are to watch the new ones.
  for (int number = 0; number < FILES_MAX; number++) {
    has_all &= files[number].kind != POLLER || renew_poller(number);
  }
  return has_all;
}
