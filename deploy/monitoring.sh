#!/bin/sh
# Start Prometheus and Grafana on a Ray head node, with the settings that Ray writes. Both listen
# only on loopback. This script has never run on a real cloud.
set -eu
ray=${RAY_TMPDIR:-/tmp}/ray
metrics=$ray/session_latest/metrics
for _ in $(seq 60); do [ -d $metrics/grafana/dashboards ] || sleep 1; done
cp "$(dirname "$0")/grafana.json" $metrics/grafana/dashboards/ecre.json

start() {
    name=$1
    shift
    mkdir -p "$HOME/$name"
    docker rm --force "$name" >/dev/null 2>&1 || true
    docker run --detach --name "$name" --restart unless-stopped --network host \
        --user "$(id -u)" --volume $ray:$ray:ro --volume "$HOME/$name:/data" "$@"
}

# Each node's /metrics asks for the cluster's token, which Ray's settings leave out.
cp $metrics/prometheus/prometheus.yml $metrics/prometheus/ecre.yml
echo "  authorization: {credentials_file: /token}" >>$metrics/prometheus/ecre.yml
start prometheus --volume "$HOME/.ray/auth_token:/token:ro" \
    prom/prometheus:v3.5.0 --web.listen-address=127.0.0.1:9090 \
    --config.file=$metrics/prometheus/ecre.yml --storage.tsdb.path=/data

start grafana --env GF_SERVER_HTTP_ADDR=127.0.0.1 --env GF_PATHS_DATA=/data \
    --env GF_PATHS_PLUGINS=/data/plugins --env GF_PATHS_CONFIG=$metrics/grafana/grafana.ini \
    --env GF_PATHS_PROVISIONING=$metrics/grafana/provisioning \
    --env GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION=true \
    --env GF_ANALYTICS_REPORTING_ENABLED=false grafana/grafana:12.1.0
