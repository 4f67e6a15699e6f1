# Sourced from the repository's root. Keeps Python packages in an ignored environment.
tools="$PWD/.tools/venv"

# Installs packages, and puts the environment first on the PATH.
install_tools() {
  [[ -x "$tools/bin/pip" ]] || python3 -m venv "$tools"
  "$tools/bin/python3" -m pip install --quiet --disable-pip-version-check "$@"
  export PATH="$tools/bin:$PATH"
}
