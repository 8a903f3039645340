# docker build --build-arg VERSION=v1.2.3 -t cdc-sinkd:v1.2.3 .
# `make image` builds the same contents without an engine; keep deploy/image in step.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=devel
RUN scripts/release-binary.sh "$VERSION" "linux/$TARGETARCH" /image/usr/local/bin/cdc-sinkd \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d /empty

FROM scratch
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /empty /var/lib/cdc-sinkd
ENV PATH=/usr/local/bin
USER 65532:65532
WORKDIR /var/lib/cdc-sinkd
ENTRYPOINT ["/usr/local/bin/cdc-sinkd"]
