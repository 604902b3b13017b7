# Part of tests/run: the ways to install a program under target/tools.

is_usable() {
    command -v "$1" >/dev/null || return 1
    [[ $1 != nvim ]] ||
        tests/isolated nvim --headless --clean -c "if has('nvim-0.11') | quit | else | cquit | endif" </dev/null
}

# provide PROGRAM PACKAGE
provide() {
    is_usable "$1" && return
    command -v micromamba >/dev/null || return 1
    echo "installing $1 under target/tools" >&2
    rm -rf "${tools:?}/$1"
    micromamba create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$2" >&2 &&
        ln -sf "../$1/bin/$1" "$tools/bin/$1" &&
        hash -r &&
        is_usable "$1"
}

# provide_from_npm PROGRAM PACKAGE
provide_from_npm() {
    is_usable "$1" && return
    command -v npm >/dev/null || return 1
    echo "installing $1 under target/tools" >&2
    npm install --silent --ignore-scripts --no-package-lock --prefix "$tools/$1" "$2" >&2 &&
        ln -sf "../$1/node_modules/.bin/$1" "$tools/bin/$1"
}

# debian PROGRAM ARGUMENT...
# One of apt's programs, with lists of its own, so that no root is needed.
debian() {
    local home=$tools/apt
    local places=(-o "Dir::State::Lists=$home/lists" -o "Dir::Cache=$home/cache" -o "APT::Sandbox::User=$(id -un)")
    if [[ -z $(find "$home/updated" -mmin -60 2>/dev/null) ]]; then
        mkdir -p "$home/lists/partial" "$home/cache"
        apt-get -qq "${places[@]}" update >&2 && touch "$home/updated" || return 1
    fi
    "$1" "${places[@]}" "${@:2}"
}

# unpack_from_debian FOLDER PACKAGE...
unpack_from_debian() {
    rm -rf "$1"
    mkdir -p "$1"
    (
        cd "$1" && debian apt-get -qq download "${@:2}" &&
            for package in ./*.deb; do dpkg -x "$package" . && rm "$package" || exit; done
    ) >&2
}

# provide_from_debian PROGRAM PACKAGE
# A PHP program.
provide_from_debian() {
    is_usable "$1" && return
    # Debian 12's packages fail on what PHP 8.5 deprecates.
    command -v apt-get >/dev/null && provide php 'php<8.5' || return 1
    echo "installing $1 under target/tools" >&2
    local home=$tools/$1 packages program
    mapfile -t packages < <(debian apt-cache depends --recurse --important "$2" | grep -E "^(php-|phpunit|$2$)")
    unpack_from_debian "$home" "${packages[@]}" || return 1
    for program in "$home"/usr/bin/*; do
        # conda-forge's PHP lacks this extension, which PHPUnit demands and then needs only for other encodings.
        sed -i "s/'mbstring', //" "$program"
        printf '#!/usr/bin/env bash\nexec php -d include_path=%q -d error_reporting=E_ERROR %q "$@"\n' \
            "$home/usr/share/php" "$program" >"$tools/bin/${program##*/}"
        chmod +x "$tools/bin/${program##*/}"
    done
}

# provide_node_with NAME PACKAGE...
# The program NAME is Node.js, where `require` finds these packages.
provide_node_with() {
    is_usable "$1" && return
    command -v npm >/dev/null || return 1
    echo "installing $1 under target/tools" >&2
    npm install --silent --ignore-scripts --no-package-lock --legacy-peer-deps --prefix "$tools/$1" "${@:2}" >&2 || return 1
    printf '#!/usr/bin/env bash\nNODE_PATH=%q exec node "$@"\n' "$tools/$1/node_modules" >"$tools/bin/$1"
    chmod +x "$tools/bin/$1"
}
