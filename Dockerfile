# make image builds bin/image, and then this. docs/operations.md says how to run it.
FROM scratch
COPY bin/image/paddock bin/image/paddock.wasm /usr/local/bin/

# The user and the folders are those of ZooKeeper's official image, so that its volumes need no change.
COPY --chown=1000:1000 bin/image/folders/ /
USER 1000:1000
VOLUME ["/data", "/datalog"]

ENV PATH=/usr/local/bin
EXPOSE 2181 2888 3888 8080
# The start period allows for loading a large tree. The first success ends it.
HEALTHCHECK --interval=10s --timeout=10s --start-period=10m CMD ["/usr/local/bin/paddock", "health"]
ENTRYPOINT ["/usr/local/bin/paddock"]
CMD ["container"]
