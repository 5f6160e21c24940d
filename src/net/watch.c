#include "net/watch.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/cleanup.h"
#include "net/reader.h"

enum {
    KEPT_SIZE = 64, /* The longest IPv4 header, and both ports. */
    TCP_FLAGS_OFFSET = 13,
};

/* A raw IPv4 socket gets the IP header too; an IPv6 one starts after it. */
static int attach_filter(int fd, int family, int protocol)
{
    const struct sock_filter find_header = BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0);
    const struct sock_filter at_start = BPF_STMT(BPF_LDX | BPF_IMM, 0);
    const struct sock_filter keep = BPF_STMT(BPF_RET | BPF_K, KEPT_SIZE);
    struct sock_filter instructions[] = {
        protocol == IPPROTO_UDP ? keep : (family == AF_INET ? find_header : at_start),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_FLAGS_OFFSET),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
        keep,
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog program = {ARRAY_LEN(instructions), instructions};

    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

int watch_socket(int family, int protocol)
{
    const int on = 1;
    AUTO_CLOSE int fd = socket(family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);

    if (fd < 0 || attach_filter(fd, family, protocol) < 0 ||
        (family == AF_INET6 && setsockopt(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, &on, sizeof on) < 0))
        return -1;
    return take_fd(&fd);
}

static Address read_ipv4_header(Reader *packet)
{
    struct iphdr header = {0};

    if (packet->size >= sizeof header)
        memcpy(&header, packet->bytes, sizeof header);
    read_bytes(packet, header.ihl * 4U);
    return address_from_ipv4(&header.daddr);
}

bool watch_receive(int fd, Endpoint *ret, int *ret_protocol)
{
    uint8_t bytes[KEPT_SIZE];
    union {
        struct cmsghdr align;
        char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
    } control;
    struct iovec data = {bytes, sizeof bytes};
    struct msghdr message = {
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = control.bytes,
        .msg_controllen = sizeof control.bytes,
    };
    ssize_t got = recvmsg(fd, &message, 0);
    socklen_t protocol_size = sizeof *ret_protocol;
    Reader packet = {bytes, (size_t)got, false};

    if (got < 0 || getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, ret_protocol, &protocol_size) < 0)
        return false;
    if (message.msg_controllen > 0)
        memcpy(&ret->address, control.bytes + CMSG_LEN(0), sizeof ret->address);
    else
        ret->address = read_ipv4_header(&packet);
    read_bytes(&packet, 2); /* The source port. */
    ret->port = (uint16_t)read_number(&packet, 2);
    return !packet.failed;
}
