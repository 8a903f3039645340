# shellcheck shell=bash
# Kubernetes' API server and its store: bin/kube-apiserver and bin/etcd.

need micromamba "install it"
micromamba create --yes --quiet --prefix "$PWD/conda" --override-channels --channel conda-forge \
  kubernetes-server=1.34 etcd=3.4
ln -s "$PWD"/conda/bin/{kube-apiserver,etcd} bin/
