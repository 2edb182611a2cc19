#!/bin/sh
# Submit one night's extraction, and exit 0 only if the job has succeeded.
set -eu
job="ecre-extract-$(date -u +%Y%m%dT%H%M%SZ)"
ray job submit --submission-id "$job" -- \
    ecre extract "s3://$BUCKET/corpus" "s3://$BUCKET/output" \
    --model "s3://$BUCKET/models/emotion-cause" --model "s3://$BUCKET/models/relations" \
    --config "s3://$BUCKET/config/extract.yaml"
# `ray job submit` exits 0 for a job that was stopped, too.
ray job status "$job" | grep "Job '$job' succeeded"
