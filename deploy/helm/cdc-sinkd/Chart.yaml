apiVersion: v2
name: cdc-sinkd
description: Mirrors MySQL, MariaDB or Postgres into Apache Paimon tables. One release runs one pipeline.
type: application
version: 0.1.0
appVersion: devel
kubeVersion: ">=1.27.0-0"
