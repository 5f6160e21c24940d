#include "init/container.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/exit_code.h"
#include "base/path.h"
#include "base/text.h"

int container_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

    if (fd >= 0 && text_copy(address.sun_path, sizeof address.sun_path, path) &&
        connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return take_fd(&fd);
    perror("mcpcage-init cannot reach its supervisor");
    return -1;
}

int container_give(char **words)
{
    if (chown(words[0], (uid_t)strtoul(words[1], NULL, 10), (gid_t)strtoul(words[2], NULL, 10)) ==
        0)
        return 0;
    perror("mcpcage-init cannot change the volume's owner");
    return EXIT_PROBLEM;
}

int container_find_program(Job *job, InitReport *failure)
{
    InitSettings *settings = &job->settings;
    AUTO_STRLIST StrList folders = {0};

    if (strchr(settings->executable, '/'))
        return 0;
    for (size_t i = 0; i < job->env.count; i++)
        if (text_starts_with(job->env.items[i], "PATH="))
            strlist_split(&folders, job->env.items[i] + strlen("PATH="), ":");
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *folder = path_absolute(settings->cwd, folders.items[i]);
        AUTO_FREE char *path = path_join(folder, settings->executable);
        struct stat status;

        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            text_copy(settings->executable, sizeof settings->executable, path))
            return 0;
    }
    failure->status = EXIT_NOT_FOUND;
    error_set(&failure->error, ENOENT, "%s was not found on the image's PATH",
              settings->executable);
    return error_mend(&failure->error, CONTAINER_EXEC_MEND);
}

void container_linger(int control)
{
    InitOrder ignored;

    while (TEMP_FAILURE_RETRY(read(control, &ignored, sizeof ignored)) > 0)
        continue;
}
