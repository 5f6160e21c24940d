/* What an ELF program needs from outside the system folders. */
#pragma once

#include "plan/program/finder.h"

/* The first bytes of a file, as many as the kernel looks at and a little more, and a NUL. */
typedef struct {
    char bytes[1024];
    size_t size;
} FileHead;

bool file_head_read(const Found *file, FileHead *ret);
bool file_head_is_binary(const FileHead *head);

/* Whether a binary is for this processor and its 64-bit ABI. */
bool file_head_is_native(const FileHead *head);

/* Shows its loader, and the libraries that it finds through a RUNPATH. Fails without the loader. */
int binary_show_needs(Finder *finder, const Found *binary, Error *err);
