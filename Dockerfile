# BUILDER is any image with Go 1.26 and the usual CA bundle; it needs no shell.
# Where none can be pulled, .ci/builder-image makes one from the local toolchain.
ARG BUILDER=golang:1.26

FROM ${BUILDER} AS build
# The programs are stripped, so compiling debugging data would only take time.
ENV CGO_ENABLED=0 GOFLAGS="-trimpath -gcflags=all=-dwarf=false"
# Each step here is slow without BuildKit, so they are few; the build fetches the modules it needs.
COPY . /src
RUN ["go", "-C", "/src", "build", "-ldflags=-s -w", "-o", "/out/bin/", "./cmd/master", "./cmd/slave", "./experiments/internal/party"]
RUN ["go", "-C", "/src", "run", "./experiments/internal/deal", "/out"]

# One party of docker-compose.yml. Its image holds that party's files and no other's.
# It trusts whoever calls it first, so it is for public data on those closed networks only.
FROM scratch AS party
COPY --from=build --chown=65532:65532 /out/state /state
USER 65532:65532
ENTRYPOINT ["/bin/party"]
ARG PROGRAM=slave
COPY --from=build /out/bin/party /out/bin/${PROGRAM} /bin/
ARG PARTY=site1
COPY --from=build /out/data/${PARTY} /data

# The two commands alone, for a federation of your own:
#   docker run --rm -v north:/state IMAGE slave keygen --key north.key
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin/master /out/bin/slave /bin/
COPY --from=build --chown=65532:65532 /out/state /state
USER 65532:65532
WORKDIR /state
ENV TMPDIR=/state
CMD ["master", "demo"]
