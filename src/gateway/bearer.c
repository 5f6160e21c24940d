/* The bearer token's file. It is the bare token, so that `$(cat FILE)` gives it. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "gateway/access.h"

enum {
    MADE_DIGITS = 64
};

bool secrets_equal(const void *a, const void *b, size_t size)
{
    const volatile unsigned char *left = a;
    const volatile unsigned char *right = b;
    unsigned difference = 0;

    for (size_t i = 0; i < size; i++)
        difference |= left[i] ^ right[i];
    return difference == 0;
}

void secret_make(char *buffer, size_t digits)
{
    text_copy(buffer, digits + 1, random_hex(digits).text);
}

static int parse_token(const char *text, size_t size, const char *source, Bearer *ret, Error *err)
{
    size_t length = 0;

    while (text[length] > ' ' && text[length] < 0x7f)
        length++;
    if (length < BEARER_MIN || length > BEARER_MAX ||
        length + strspn(text + length, " \t\r\n") != size) {
        error_fill(err, EINVAL, "%s must hold one token of %d to %d visible ASCII characters",
                   source, BEARER_MIN, BEARER_MAX);
        return error_mend(err, "make one with 'openssl rand -hex 32'");
    }
    *ret = (Bearer){0};
    memcpy(ret->text, text, length);
    return 0;
}

static int read_token(const char *path, StrList *remarks, Bearer *ret, Error *err)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    struct stat status;

    if (file_read(AT_FDCWD, path, 2 * (size_t)BEARER_MAX, &text, &size, err) < 0)
        return error_wrap(err, "cannot read the token");
    if (stat(path, &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)))
        strlist_addf(remarks, "warning: other users may read or write the token in %s", path);
    return parse_token(text, size, path, ret, err);
}

static int make_token(const char *store, const char *path, Error *err)
{
    AUTO_FREE char *folder = path_parent(path);
    AUTO_CLOSE int fd = -1;
    char line[MADE_DIGITS + sizeof "\n"];
    struct stat status;

    if (geteuid() == 0 && stat(store, &status) == 0 && status.st_uid != 0)
        return error_set(err, EPERM, "it belongs to the user %u, and this is root", status.st_uid);
    if (dir_ensure_path(folder, 0700, err) < 0)
        return -1;
    /* Two gateways may start at once, and must end up with the same token. */
    fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fd_lock(fd, LOCK_EX, LOCK_PATIENCE_MS) < 0)
        return error_errno(err, "cannot lock %s", folder);
    if (fstatat(fd, path_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0)
        return 0;
    secret_make(line, MADE_DIGITS);
    line[MADE_DIGITS] = '\n';
    return file_replace(fd, path_name(path), line, MADE_DIGITS + 1, err);
}

int bearer_load(const GatewaySettings *settings, const char *store, StrList *remarks, Bearer *ret,
                Error *err)
{
    if (settings->token_file)
        return read_token(settings->token_file, remarks, ret, err);
    if (settings->token)
        return parse_token(settings->token, strlen(settings->token), GATEWAY_TOKEN_VARIABLE, ret,
                           err);

    AUTO_FREE char *path = path_join(store, "gateway/token");

    if (make_token(store, path, err) < 0) {
        error_add_context(err, "cannot keep a token in the store at %s", store);
        return error_mend_if_none(
            err, "make it writable, choose another with --store, or name a --token-file");
    }
    if (read_token(path, remarks, ret, err) < 0)
        return error_mend(err, "remove %s, and a new one is made", path);
    strlist_addf(remarks, "clients need the token in %s", path);
    return 0;
}
