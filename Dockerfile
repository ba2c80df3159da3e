FROM python:3.14-slim

ENV PYTHONUNBUFFERED=1 \
    PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    NUMBA_CACHE_DIR=/var/cache/tandem \
    NUMBA_CPU_NAME=generic

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY services /src/services
RUN pip install --constraint /src/constraints.txt /src \
    && rm -r /src \
    && useradd --uid 10001 --create-home tandem \
    && install -d -o tandem /var/cache/tandem

USER 10001
WORKDIR /home/tandem
# One short run compiles the kernels, for any CPU of this kind, so that containers start at once.
RUN tandem up five-slices --speed max --ticks 300 --state-dir /tmp/state && rm -r /tmp/state

ENTRYPOINT ["tandem"]
CMD ["--help"]
