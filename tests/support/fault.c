/* For LD_PRELOAD. Counts the calls by which a program changes files or starts another, and at the FAULT_STEP-th does
 * what FAULT says: `kill` the program, `crash` it together with its forked child, or `fail` the call. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t program;
static pid_t child;
static atomic_int steps;

__attribute__((constructor)) static void start(void) {
  program = getpid();
  unsetenv("LD_PRELOAD");
}

static int faults(void) {
  if (getpid() != program || ++steps != atoi(getenv("FAULT_STEP"))) return 0;
  fclose(fopen(getenv("FAULT_MARK"), "w"));
  if (strcmp(getenv("FAULT"), "fail") == 0) return errno = EIO;
  if (strcmp(getenv("FAULT"), "crash") == 0 && child > 0 && waitpid(child, NULL, WNOHANG) == 0) kill(child, SIGKILL);
  return kill(program, SIGKILL);
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

pid_t fork(void) { return child = REAL(fork)(); }
ssize_t write(int fd, const void* bytes, size_t size) { return fd > 2 && faults() ? -1 : REAL(write)(fd, bytes, size); }
int fsync(int fd) { return faults() ? -1 : REAL(fsync)(fd); }
int fchmod(int fd, mode_t mode) { return faults() ? -1 : REAL(fchmod)(fd, mode); }
int mkdir(const char* path, mode_t mode) { return faults() ? -1 : REAL(mkdir)(path, mode); }
int rename(const char* from, const char* to) { return faults() ? -1 : REAL(rename)(from, to); }

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return faults() ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int posix_spawnp(pid_t* id, const char* file, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const argv[], char* const envp[]) {
  return faults() ? EIO : REAL(posix_spawnp)(id, file, actions, attributes, argv, envp);
}
