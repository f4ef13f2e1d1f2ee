# shellcheck shell=bash
# Sourced by the other scripts, from the root of the repository.

# pip_tools NAME PACKAGE...: installs the packages into target/tools/NAME, unless they are there.
pip_tools() {
  local folder=target/tools/$1
  shift
  if [ "$(cat "$folder/.installed" 2>/dev/null)" != "$*" ]; then
    rm -rf "$folder"
    python3 -m pip install --quiet --disable-pip-version-check --target "$folder" "$@"
    echo "$*" >"$folder/.installed"
  fi
}
