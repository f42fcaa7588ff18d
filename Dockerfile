# UNTESTED: this file has never been built or run. docs/operations.md says how it is meant to be used.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY core core
COPY fsbackend fsbackend
COPY wasm wasm
COPY hosts hosts
COPY Makefile ./
RUN make build && mkdir /data

FROM scratch
COPY --from=build /src/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
VOLUME /data
EXPOSE 2181
ENTRYPOINT ["/usr/local/bin/paddock"]
CMD ["serve", "--listen", ":2181", "--data-dir", "/data"]
