# The warden's image: `docker build -t synchold:0.1.0 .`
FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --bin synchold

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/target/release/synchold /usr/local/bin/
USER 65532
ENV HOME=/tmp
ENTRYPOINT ["synchold"]
CMD ["warden"]
