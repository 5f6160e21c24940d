#include "base/notice.h"

#include "base/alloc.h"
#include "base/cleanup.h"

void notify_text(const Notifier *notifier, NoticeLevel level, const char *event, const char *format,
                 ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    notify(notifier, &(Notice){.level = level, .event = event, .message = message});
}
