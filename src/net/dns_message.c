#include "net/dns_message.h"

#include <resolv.h>

#include "base/text.h"
#include "net/reader.h"

enum {
    FLAG_REPLY = 0x8000,
    FLAG_OPCODE = 0x7800,
    FLAG_TRUNCATED = 0x0200,
    FLAG_RECURSION_DESIRED = 0x0100,
    FLAG_RECURSION_AVAILABLE = 0x0080,
    OFFSET_FLAGS = 2,
    OFFSET_ANSWER_COUNT = 6,
    POINTER_TO_QUESTION = 0xc000 | NS_HFIXEDSZ,
    TIME_TO_LIVE_S = 5,
    SERVICE_LABEL_MAX = 16, /* An underscore, and the 15 characters that RFC 6335 allows. */
};

/* The first name of a message has nothing to point back to, so compression is an error. */
static bool read_question_name(Reader *reader, Host *ret)
{
    char text[NS_MAXCDNAME];
    size_t length = 0;
    bool has_dot_in_label = false;

    for (Reader label = read_counted(reader, 1); label.size; label = read_counted(reader, 1)) {
        if (label.size > NS_MAXLABEL || length + label.size + 1 >= sizeof text)
            return false;
        if (memchr(label.bytes, '.', label.size))
            has_dot_in_label = true;
        memcpy(text + length, label.bytes, label.size);
        length += label.size;
        text[length++] = '.';
    }
    if (length == 0 || has_dot_in_label || !host_parse(text, length, ret) || ret->is_address)
        *ret = (Host){0};
    return !reader->failed;
}

bool dns_query_parse(const uint8_t *bytes, size_t size, DnsQuery *ret)
{
    Reader reader = {bytes, size, false};
    DnsQuery query = {0};

    query.id = (uint16_t)read_number(&reader, 2);
    query.flags = (uint16_t)read_number(&reader, 2);
    if (query.flags & (FLAG_REPLY | FLAG_OPCODE) || read_number(&reader, 2) != 1)
        return false;
    read_bytes(&reader, 6); /* The other three counts. */
    if (!read_question_name(&reader, &query.name))
        return false;
    query.type = (uint16_t)read_number(&reader, 2);
    if (read_number(&reader, 2) != ns_c_in)
        return false;
    query.question_size = size - reader.size - NS_HFIXEDSZ;
    memcpy(query.question, bytes + NS_HFIXEDSZ, query.question_size);
    *ret = query;
    return true;
}

static unsigned get_word(const DnsReply *reply, size_t offset)
{
    return (unsigned)reply->bytes[offset] << 8 | reply->bytes[offset + 1];
}

static void set_word(DnsReply *reply, size_t offset, unsigned value)
{
    reply->bytes[offset] = (uint8_t)(value >> 8);
    reply->bytes[offset + 1] = (uint8_t)value;
}

static void add_word(DnsReply *reply, unsigned value)
{
    set_word(reply, reply->size, value);
    reply->size += 2;
}

static void add_bytes(DnsReply *reply, const uint8_t *bytes, size_t size)
{
    memcpy(reply->bytes + reply->size, bytes, size);
    reply->size += size;
}

void dns_reply_start(DnsReply *reply, const DnsQuery *query, ns_rcode code, size_t limit)
{
    reply->size = 0;
    reply->limit = limit < sizeof reply->bytes ? limit : sizeof reply->bytes;
    add_word(reply, query->id);
    add_word(reply, FLAG_REPLY | FLAG_RECURSION_AVAILABLE |
                        (query->flags & FLAG_RECURSION_DESIRED) | code);
    add_word(reply, 1);
    for (int section = 0; section < 3; section++)
        add_word(reply, 0);
    add_bytes(reply, query->question, query->question_size);
}

static void add_record(DnsReply *reply, uint16_t type, const uint8_t *data, size_t size)
{
    if (reply->size + 2 + NS_RRFIXEDSZ + size > reply->limit) {
        set_word(reply, OFFSET_FLAGS, get_word(reply, OFFSET_FLAGS) | FLAG_TRUNCATED);
        return;
    }
    add_word(reply, POINTER_TO_QUESTION);
    add_word(reply, type);
    add_word(reply, ns_c_in);
    add_word(reply, 0);
    add_word(reply, TIME_TO_LIVE_S);
    add_word(reply, (unsigned)size);
    add_bytes(reply, data, size);
    set_word(reply, OFFSET_ANSWER_COUNT, get_word(reply, OFFSET_ANSWER_COUNT) + 1);
}

void dns_reply_add_address(DnsReply *reply, const Address *address)
{
    if (address_is_ipv4(address))
        add_record(reply, ns_t_a, address->s6_addr + IPV4_OFFSET, NS_INADDRSZ);
    else
        add_record(reply, ns_t_aaaa, address->s6_addr, NS_IN6ADDRSZ);
}

static void skip_name(Reader *reader)
{
    int length = dn_skipname(reader->bytes, reader->bytes + reader->size);

    read_bytes(reader, length < 0 ? SIZE_MAX : (size_t)length);
}

/* SRV and MX hold numbers and then a name, which may point into the message that it came in. */
static bool copy_record_with_name(DnsReply *reply, uint16_t type, Reader data, Reader message)
{
    Reader numbers = read_bytes(&data, type == ns_t_srv ? 6 : 2);
    uint8_t whole[6 + NS_MAXCDNAME];
    char name[NS_MAXDNAME];
    int length;

    if (data.failed ||
        dn_expand(message.bytes, message.bytes + message.size, data.bytes, name, sizeof name) < 0)
        return false;
    memcpy(whole, numbers.bytes, numbers.size);
    length = dn_comp(name, whole + numbers.size, NS_MAXCDNAME, NULL, NULL);
    if (length < 0)
        return false;
    add_record(reply, type, whole, numbers.size + (size_t)length);
    return true;
}

bool dns_reply_copy_records(DnsReply *reply, uint16_t type, const uint8_t *bytes, size_t size)
{
    const Reader message = {bytes, size, false};
    Reader reader = message;
    uint32_t questions;
    uint32_t answers;

    read_bytes(&reader, 4); /* The id and the flags. */
    questions = read_number(&reader, 2);
    answers = read_number(&reader, 2);
    read_bytes(&reader, 4); /* The other two counts. */
    for (; questions > 0 && !reader.failed; questions--) {
        skip_name(&reader);
        read_bytes(&reader, NS_QFIXEDSZ);
    }
    for (; answers > 0 && !reader.failed; answers--) {
        bool is_wanted;
        Reader data;

        skip_name(&reader);
        is_wanted = read_number(&reader, 2) == type;
        read_bytes(&reader, 6); /* The class and the time to live. */
        data = read_counted(&reader, 2);
        if (!is_wanted || reader.failed)
            continue;
        if (type == ns_t_txt)
            add_record(reply, type, data.bytes, data.size);
        else if (!copy_record_with_name(reply, type, data, message))
            return false;
    }
    return !reader.failed;
}

bool dns_service_owner(const Host *name, Host *ret)
{
    size_t service = strcspn(name->text, ".");
    const char *rest = name->text + service;

    if (name->text[0] != '_' || service > SERVICE_LABEL_MAX ||
        !(text_starts_with(rest, "._tcp.") || text_starts_with(rest, "._udp.")))
        return false;
    rest += strlen("._tcp.");
    return host_parse(rest, strlen(rest), ret) && !ret->is_address;
}
