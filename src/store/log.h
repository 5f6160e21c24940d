/* A server's log: JSON Lines in its folder of the store. Several runs may append at once. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/steward.h"

#define LOG_FILE "log.jsonl"
#define LOG_OLDER_FILE "log.1.jsonl"

enum {
    LOG_FORMAT_VERSION = 1,
    LOG_ROTATE_BYTES = 1024 * 1024, /* One older file of this size is kept. */
    LOG_LINE_BYTES = 64 * 1024,
};

typedef struct Log Log;

/* `server_fd` is STORE/servers/NAME. It stays the caller's. */
int log_open(int server_fd, const char *server, Log **ret, Error *err);

/* Leaves rotating it to the steward. */
void log_enlist(Log *log, Steward *steward);

/* Appends {version, time, server, pid, event} and the other keys of `fields`, which may be NULL. */
int log_write(Log *log, const char *event, json_t *fields, Error *err);
void log_close(Log *log);

typedef struct LogReader LogReader;

/* Starts at the oldest line kept. The log need not exist yet. `server_fd` stays the caller's. */
int log_reader_open(int server_fd, LogReader **ret, Error *err);

/* Returns 1 and an object, 0 where there is no more for now, or -1. It goes on across rotations,
 * and passes over damaged lines. */
int log_reader_next(LogReader *reader, json_t **ret, Error *err);
size_t log_reader_damaged_lines(const LogReader *reader);
void log_reader_close(LogReader *reader);
