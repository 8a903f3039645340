# shellcheck shell=bash
# Helm: bin/helm.

need micromamba "install it"
micromamba create --yes --quiet --prefix "$PWD/conda" --override-channels --channel conda-forge kubernetes-helm=4.2
ln -s "$PWD/conda/bin/helm" bin/helm
