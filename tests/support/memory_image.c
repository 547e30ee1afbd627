/* For LD_PRELOAD. Copies all the program's writable memory to the file MEMORY_IMAGE: just before it starts the program
 * `true`, or else as it exits. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void start(void) { unsetenv("LD_PRELOAD"); }

/* It calls no malloc, which could overwrite what was freed. */
__attribute__((destructor)) static void copy_memory(void) {
  static char maps[1 << 18];
  const int image = open(getenv("MEMORY_IMAGE"), O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (image < 0) return;
  const int list = open("/proc/self/maps", O_RDONLY);
  ssize_t size = 0;
  for (ssize_t count; (count = read(list, maps + size, sizeof maps - 1 - size)) > 0;) size += count;
  for (char* line = maps; *line != '\0'; line = strchr(line, '\n') + 1) {
    const unsigned long begin = strtoul(line, &line, 16);
    const unsigned long end = strtoul(line + 1, &line, 16);
    if (line[2] == 'w' && write(image, (void*)begin, end - begin) < 0) abort();
  }
}

/* The caller is a fork of the program, and so has all of its memory. */
int execve(const char* path, char* const argv[], char* const envp[]) {
  if (strcmp(argv[0], "true") == 0) copy_memory();
  return ((__typeof__(&execve))dlsym(RTLD_NEXT, "execve"))(path, argv, envp);
}
