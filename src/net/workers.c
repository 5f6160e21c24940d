#include "net/workers.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "net/events.h"

enum {
    THREADS_MAX = 16
};

typedef STAILQ_HEAD(JobQueue, Job) JobQueue;

struct Workers {
    struct event *wakeup;
    pthread_t threads[THREADS_MAX];
    size_t thread_count;

    pthread_mutex_t lock; /* Guards all below. */
    pthread_cond_t has_work;
    JobQueue waiting, finished;
    size_t unfinished; /* Waiting or running. */
    size_t holders;    /* The loop and each thread. The last to let go frees all this. */
    bool is_stopping;
    int wakeup_fd;
};

static Job *pop(JobQueue *queue)
{
    Job *job = STAILQ_FIRST(queue);

    if (job)
        STAILQ_REMOVE_HEAD(queue, link);
    return job;
}

static void unlock_and_let_go(Workers *workers)
{
    bool is_last = --workers->holders == 0;

    pthread_mutex_unlock(&workers->lock);
    if (!is_last)
        return;
    STAILQ_CONCAT(&workers->finished, &workers->waiting);
    for (Job *job; (job = pop(&workers->finished));)
        job->discard(job);
    close_fd(&workers->wakeup_fd);
    pthread_cond_destroy(&workers->has_work);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

static void *work(void *context)
{
    Workers *workers = context;

    pthread_mutex_lock(&workers->lock);
    while (!workers->is_stopping) {
        Job *job = pop(&workers->waiting);

        if (!job) {
            pthread_cond_wait(&workers->has_work, &workers->lock);
            continue;
        }
        pthread_mutex_unlock(&workers->lock);
        job->run(job);
        pthread_mutex_lock(&workers->lock);
        STAILQ_INSERT_TAIL(&workers->finished, job, link);
        workers->unfinished--;
        pthread_mutex_unlock(&workers->lock);
        (void)eventfd_write(workers->wakeup_fd, 1); /* It fails only when a wakeup is due anyway. */
        pthread_mutex_lock(&workers->lock);
    }
    unlock_and_let_go(workers);
    return NULL;
}

static void on_wakeup(int fd, short what, void *context)
{
    Workers *workers = context;
    JobQueue finished = STAILQ_HEAD_INITIALIZER(finished);
    eventfd_t count;

    (void)what;
    (void)eventfd_read(fd, &count);
    pthread_mutex_lock(&workers->lock);
    STAILQ_CONCAT(&finished, &workers->finished);
    pthread_mutex_unlock(&workers->lock);
    for (Job *job; (job = pop(&finished));)
        job->finish(job);
}

int workers_new(struct event_base *loop, Workers **ret, Error *err)
{
    int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    Workers *workers;

    if (fd < 0)
        return error_errno(err, "cannot make an event descriptor");
    workers = xcalloc(1, sizeof *workers);
    *workers = (Workers){
        .wakeup = must_have(event_new(loop, fd, EV_READ | EV_PERSIST, on_wakeup, workers)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .waiting = STAILQ_HEAD_INITIALIZER(workers->waiting),
        .finished = STAILQ_HEAD_INITIALIZER(workers->finished),
        .holders = 1,
        .wakeup_fd = fd,
    };
    event_arm(workers->wakeup);
    *ret = workers;
    return 0;
}

int workers_submit(Workers *workers, Job *job)
{
    pthread_mutex_lock(&workers->lock);
    if (workers->unfinished >= workers->thread_count && workers->thread_count < THREADS_MAX &&
        pthread_create(&workers->threads[workers->thread_count], NULL, work, workers) == 0) {
        workers->thread_count++;
        workers->holders++;
    }
    if (workers->thread_count > 0) {
        STAILQ_INSERT_TAIL(&workers->waiting, job, link);
        workers->unfinished++;
    }
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->has_work);
    return workers->thread_count > 0 ? 0 : -1;
}

void workers_free(Workers *workers)
{
    bool is_idle;

    if (!workers)
        return;
    event_free(workers->wakeup);
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true;
    is_idle = workers->unfinished == 0;
    pthread_cond_broadcast(&workers->has_work);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->thread_count; i++) {
        if (is_idle)
            pthread_join(workers->threads[i], NULL);
        else
            pthread_detach(workers->threads[i]);
    }
    pthread_mutex_lock(&workers->lock);
    unlock_and_let_go(workers);
}
