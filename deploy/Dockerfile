FROM python:3.12-slim
COPY . /source
RUN pip install --no-cache-dir '/source[excel,iceberg,plot,protobuf]' \
    && useradd --uid 10001 --create-home ladderlog \
    && install -d -o ladderlog /data
ENV LADDERLOG_DATA=/data NUMBA_CACHE_DIR=/data/kernels
USER 10001
WORKDIR /home/ladderlog
ENTRYPOINT ["ladderlog"]
CMD ["run"]
