# shellcheck shell=bash
# The linters for Python and shell: bin/ruff, bin/mypy and bin/shellcheck.

python_environment ruff==0.14.10 mypy==1.19.1
launcher ruff "$PWD/venv/bin/ruff"
launcher mypy "$PWD/venv/bin/mypy"
if command -v shellcheck >/dev/null; then
  launcher shellcheck "$(command -v shellcheck)"
else
  unpack_debian shellcheck
  launcher shellcheck "$PWD/debian/usr/bin/shellcheck"
fi
