# shellcheck shell=bash
# Paimon's Python library: bin/python, which can import it.

python_environment pypaimon==2.1.0
launcher python "$PWD/venv/bin/python"
bin/python -c 'import pypaimon'
