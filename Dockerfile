# Any base with Python 3.11 or later, its venv module and a shell will do.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python3 -m venv /opt/debug-scheduler \
    && /opt/debug-scheduler/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="debug-scheduler" \
      org.opencontainers.image.description="A Kubernetes scheduler that shows its work" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /opt/debug-scheduler /opt/debug-scheduler
RUN echo 'scheduler:x:65532:65532::/nonexistent:/sbin/nologin' >> /etc/passwd
# NumPy would start an idle thread for each core of the node.
ENV PATH=/opt/debug-scheduler/bin:$PATH \
    OPENBLAS_NUM_THREADS=1 \
    PYTHONDONTWRITEBYTECODE=1 \
    PYTHONUNBUFFERED=1
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 10251
ENTRYPOINT ["debug-scheduler"]
CMD ["run", "--listen=:10251"]
