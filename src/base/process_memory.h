/* Reading the arguments of another process's system call. Both return 0, or a negative errno. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

int process_read(int proc_fd, pid_t thread, uint64_t address, void *bytes, size_t size);
int process_read_text(int proc_fd, pid_t thread, uint64_t address, char *text, size_t size);
