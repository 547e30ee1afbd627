/* For LD_PRELOAD. Appends the arguments of each program that is started to the file SPAWN_LOG, a line for each. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void start(void) { unsetenv("LD_PRELOAD"); }

static void note(char* const argv[]) {
  FILE* log = fopen(getenv("SPAWN_LOG"), "ae");
  for (char* const* word = argv; *word != NULL; ++word) fprintf(log, "%s%c", *word, word[1] != NULL ? ' ' : '\n');
  fclose(log);
}

int execve(const char* path, char* const argv[], char* const envp[]) {
  note(argv);
  return ((__typeof__(&execve))dlsym(RTLD_NEXT, "execve"))(path, argv, envp);
}

int posix_spawnp(pid_t* id, const char* file, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const argv[], char* const envp[]) {
  note(argv);
  return ((__typeof__(&posix_spawnp))dlsym(RTLD_NEXT, "posix_spawnp"))(id, file, actions, attributes, argv, envp);
}
