# shellcheck shell=bash
# The newest PostgreSQL, laid out as in postgres.sh.

need micromamba "install it"
micromamba create --yes --quiet --prefix "$PWD/conda" --override-channels --channel conda-forge postgresql=18
postgres_programs "$PWD/conda/bin"
