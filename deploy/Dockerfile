# Built from the repository's root: docker build -f deploy/Dockerfile .
#
# The result is BASE_IMAGE with Tenon's seven static binaries and a user. For the two workers, the base must also
# hold sh, git, CA certificates, and whatever your agents and checks run.
ARG GO_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${GO_IMAGE} AS build
ENV CGO_ENABLED=0
WORKDIR /src
# The libraries take most of the time, so they get a layer that outlasts a change to Tenon.
COPY go.mod go.sum ./
RUN go build -trimpath github.com/nats-io/nats-server/v2/server github.com/nats-io/nats.go/jetstream \
    github.com/prometheus/client_golang/prometheus/promhttp github.com/segmentio/encoding/json \
    github.com/modelcontextprotocol/go-sdk/mcp github.com/spf13/cobra go.etcd.io/bbolt
COPY . .
RUN go build -trimpath -ldflags=-w -o /out/ ./cmd/tenon ./services/*-svc

FROM ${BASE_IMAGE}
# Files that the workers write in a workspace belong to this user.
ARG UID=1000
ARG GID=1000
USER 0
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN set -e; \
    grep -q "^[^:]*:[^:]*:${UID}:" /etc/passwd || echo "tenon:x:${UID}:${GID}::/nonexistent:/bin/sh" >> /etc/passwd; \
    install -d -o "${UID}" -g "${GID}" -m 0700 /var/lib/tenon; \
    for volume in operator accounts trust nats-1 nats-2 nats-3 \
        ledger-svc authority-svc scheduler-svc effect-svc verifier-svc acceptance-svc; do \
      install -d -o "${UID}" -g "${GID}" -m 0700 "/volumes/${volume}"; \
    done
COPY --from=build /out/ /usr/local/bin/
USER ${UID}:${GID}
WORKDIR /
ENV TENON_HOME=/var/lib/tenon TENON_HTTP=0.0.0.0:9464
ENTRYPOINT []
CMD ["tenon", "--help"]
