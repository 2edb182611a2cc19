# This is the image for deploy/kuberay.yaml. It has never been built. To build it in a checkout:
#   git archive HEAD | docker build --file deploy/Dockerfile --tag REGISTRY/ecre -
FROM python:3.12-slim
# KubeRay's probes call wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -r /var/lib/apt/lists
COPY . /ecre
RUN pip install --no-cache-dir --constraint /ecre/constraints.txt /ecre && useradd --create-home ray
USER ray
