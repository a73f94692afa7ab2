FROM python:3.12-slim AS build
# Optional parts, such as "heic,raw,video".
ARG EXTRAS=""
WORKDIR /source
COPY . .
RUN python -m venv /opt/likewise \
 && /opt/likewise/bin/pip install --no-cache-dir --constraint requirements.lock ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.12-slim
COPY --from=build /opt/likewise /opt/likewise
RUN useradd --uid 1000 --create-home likewise \
 && install -d -o likewise -g likewise /data
USER likewise
ENV PATH=/opt/likewise/bin:$PATH \
    LIKEWISE_DATA=/data \
    LIKEWISE_MODELS=/data/models \
    LIKEWISE_HOST=0.0.0.0 \
    LIKEWISE_PORT=8000
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=5s --start-period=60s \
  CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['LIKEWISE_PORT'])); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["likewise"]
CMD ["serve"]
