# Serves an exported folder. This file has never been built: see docs/export.md.
FROM python:3.14-slim
COPY setup.py pyproject.toml wsub_allennlp.pth /source/
COPY wsub_allennlp /source/wsub_allennlp
COPY fixtures /source/fixtures
COPY training_config /source/training_config
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --create-home wsub && install -d -o wsub /state
USER wsub
# A budget and the paid answers must outlive the container.
ENV WSUB_STATE=/state WSUB_CACHE=/state/cache
VOLUME /state
EXPOSE 8000
ENTRYPOINT ["wsub", "serve", "/model", "--host", "0.0.0.0"]
