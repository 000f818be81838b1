# From the repository's root: docker build -f cluster/Dockerfile -t toqb-ray:0.2.0 .
FROM python:3.11-slim

# KubeRay's health probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY requirements.txt requirements-extras.txt ./
# For Japanese or embeddings: --build-arg PINS=requirements-extras.txt
ARG PINS=requirements.txt
RUN pip install --no-cache-dir -r $PINS

COPY pyproject.toml README.md LICENSE ./
COPY configs configs
COPY toqb_ray toqb_ray
RUN pip install --no-cache-dir --no-deps .

RUN useradd --create-home --uid 1000 toqb
USER 1000
WORKDIR /home/toqb
ENV RAY_USAGE_STATS_ENABLED=0
# So that no node has to download them.
RUN toqb fetch models
CMD ["toqb", "--help"]
