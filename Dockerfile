# The image of mcpcage itself. What `mcpcage export` writes copies mcpcage out of it, under this name:
#   docker build -t localhost/mcpcage:0.1.0 .
# docs/in-containers.md says what works inside a container.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
    gcc libc6-dev meson ninja-build pkg-config \
    libevent-dev libjansson-dev libseccomp-dev libsystemd-dev libyaml-dev
WORKDIR /source
COPY . .
RUN meson setup build --prefix=/usr/local --libexecdir=libexec -Dtests=disabled -Dwerror=false && \
    meson install -C build --strip --destdir /staged

FROM ${BASE_IMAGE}
# socat forwards clients to a server that an exported Compose file puts on an internal network.
RUN apt-get update && \
    apt-get install -y --no-install-recommends bubblewrap ca-certificates libseccomp2 socat && \
    rm -rf /var/lib/apt/lists/*
COPY --from=build /staged/usr/local /usr/local
RUN useradd --create-home --uid 1000 mcpcage
USER 1000:1000
ENV HOME=/home/mcpcage
WORKDIR /home/mcpcage
ENTRYPOINT ["mcpcage"]
CMD ["--help"]
