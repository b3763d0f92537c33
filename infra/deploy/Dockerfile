# From the repository's root: docker build -f infra/deploy/Dockerfile -t evofleet .
FROM python:3.11-slim AS build
COPY . /source
WORKDIR /source
RUN python -m venv /opt/evofleet \
    && /opt/evofleet/bin/pip install --no-cache-dir --constraint requirements-dev.lock .

FROM python:3.11-slim
COPY --from=build /opt/evofleet /opt/evofleet
ENV PATH=/opt/evofleet/bin:$PATH \
    EVOFLEET_LISTEN=0.0.0.0:9464 \
    EVOFLEET_LOG_FORMAT=json
# A worker imports the modules of EVOFLEET_ALLOW_MODULES from here, or from the environment above.
WORKDIR /app
USER 65532:65532
EXPOSE 9464
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/healthz')"]
ENTRYPOINT ["evofleet"]
CMD ["worker"]
