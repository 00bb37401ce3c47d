// Joins failshut's page as the process starts, and again after each fork.

#include "preload.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct page *page;
static bool has_looked;
static char page_path[64];

void *find_real(const char *name, const char *version) {
  void *versioned = version ? dlvsym(RTLD_NEXT, name, version) : NULL;
  return versioned ? versioned : dlsym(RTLD_NEXT, name);
}

// Only the first object is looked at, which is the program.
static int is_go_program(struct dl_phdr_info *program, size_t size, void *unused) {
  (void)size, (void)unused;
  for (int index = 0; index < program->dlpi_phnum; index++) {
    const ElfW(Phdr) *segment = &program->dlpi_phdr[index];
    const void *bytes = (const void *)(program->dlpi_addr + segment->p_vaddr);
    // The type and the owner of the note that holds Go's build id.
    if (segment->p_type == PT_NOTE && memmem(bytes, segment->p_filesz, "\4\0\0\0Go\0", 8)) {
      return 1;
    }
  }
  return -1;
}

static struct page *map_page(const char *path) {
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) {
    return NULL;
  }
  void *mapped = mmap(NULL, sizeof(struct page), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return mapped == MAP_FAILED ? NULL : mapped;
}

static void join(void) {
  pid_t pid = getpid();
  struct member *member = &page->members[pid % PLACES];
  // An alarm outlasts an `exec`, and no wait does.
  if (member->pid != pid) {
    member->alarm_at_ns = 0;
  }
  if (page->sleepers[pid % PLACES].tid == pid) {
    page->sleepers[pid % PLACES].due_ns = 0;
  }
  member->page_address = (int64_t)page;
  member->pid = pid;
}

static void look_for_page(void) {
  int kept_errno = errno;
  has_looked = true;
  const char *path = getenv("FAILSHUT_CLOCK_PAGE");
  struct page *found = path ? map_page(path) : NULL;
  if (found && dl_iterate_phdr(is_go_program, NULL) == 1) {
    // Go reads the clock and waits without the C library, so it would have two clocks.
    found->has_met_go = 1;
  } else if (found) {
    page = found;
    strncpy(page_path, path, sizeof page_path - 1);
    join();
  }
  errno = kept_errno;
}

struct page *running_page(void) {
  // Other libraries read the clock as they start, which is before this one does.
  if (!has_looked && environ) {
    look_for_page();
  }
  return page && page->now_ns ? page : NULL;
}

struct member *own_member(void) {
  pid_t pid = getpid();
  return running_page() && page->members[pid % PLACES].pid == pid ? &page->members[pid % PLACES]
                                                                  : NULL;
}

// A zygote gives each fork the variables of its case, which may be on another zygote's clock.
void join_after_fork(void) {
  learn_state_folder();
  remember_variables();
  if (!page) {
    return;
  }
  forget_wait();
  forget_timers();
  const char *path = getenv("FAILSHUT_CLOCK_PAGE");
  if (path && strcmp(path, page_path) != 0) {
    look_for_page();
  }
  join();
}

__attribute__((constructor)) static void start(void) {
  running_page();
  learn_state_folder();
  remember_variables();
  pthread_atfork(NULL, NULL, join_after_fork);
}
